import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const manual = readdirSync("docs")
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);
const prose = (page: string) => readFileSync(page, "utf8").replace(/^```[\s\S]*?^```/gm, "");

const linksOf = (page: string) =>
  [...prose(page).matchAll(/\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]+))?\)/g)].map(([text, path, anchor]) => ({
    text: `${page}: ${text}`,
    file: path ? join(dirname(page), path) : page,
    anchor,
  }));

/** As GitHub makes them. */
const anchorsOf = (page: string) =>
  [...prose(page).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every relative link leads to a file, and to a heading that it has", () => {
  const links = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", ...manual].flatMap(linksOf);
  const broken = links.filter(({ file, anchor }) => !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor)));
  expect(broken.map(({ text }) => text)).toEqual([]);
});

test("the README links every page of the manual", () => {
  const linked = linksOf("README.md").map(({ file }) => file);
  expect(manual.filter((page) => !linked.includes(page))).toEqual([]);
});

test("the page on permissions says plainly that rules are not a sandbox", () => {
  expect(prose("docs/permissions.md")).toMatch(/Rules[^.]* are not a sandbox/);
});
