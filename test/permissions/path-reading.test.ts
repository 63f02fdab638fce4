import { execFileSync, spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { destinationOf } from "../../src/core/paths.ts";
import { compilePathRule, patternFor } from "../../src/permissions/path-rules.ts";
import { hostOf, isPrivateHost } from "../../src/permissions/private-address.ts";
import { enclosingRules } from "../../src/settings/enclosing-rules.ts";
import { parseRule } from "../../src/settings/rule-syntax.ts";
import { SCALE, textOf } from "../support/oracles.ts";
import { createWorld } from "../support/world.ts";

const pathOf = (names: string[], maxLength: number) =>
  fc.array(fc.constantFrom(...names), { minLength: 1, maxLength }).map((parts) => parts.join("/"));

const coverOf = (rule: string, project: string, restricts = true) => {
  const compiled = compilePathRule(parseRule(rule), restricts, { home: "/nonexistent", project });
  return (path: string, root = project) => compiled.covers(path, [root, project]);
};

const FOLDERS = ["", "app/", "lib/", "app/app/", "app/lib/", "lib/app/", "app/lib/app/", "app/lib/lib/"];
const FILES = FOLDERS.flatMap((folder) => [`${folder}key`, `${folder}a.pem`]);
const patterns = fc
  .tuple(
    fc.constantFrom("", "", "/"),
    pathOf(["app", "app", "lib", "key", "*", "**", "*.pem", "[al]??"], 3),
    fc.constantFrom("", "", "/"),
  )
  .map((parts) => parts.join(""));

test("a path pattern covers the files that git ignores by it", () => {
  const world = createWorld({ files: Object.fromEntries(FILES.map((name) => [name, ""])) });
  world.git("init", "-q");
  const property = fc.property(patterns, (pattern) => {
    world.write(".gitignore", pattern);
    const options = { cwd: world.project, env: world.env, encoding: "utf8" } as const;
    const ignored = spawnSync("git", ["check-ignore", ...FILES], options).stdout.match(/.+/g) ?? [];
    const covers = coverOf(`Read(${pattern})`, world.project);
    expect(FILES.filter((name) => covers(world.path(name)))).toEqual(ignored);
  });
  fc.assert(property, { seed: 5, numRuns: 150 * SCALE });
});

test("a repository's deny rule covers the same files from any of its sub-folders, and in their worktrees", () => {
  const world = createWorld({ files: { ".git/HEAD": "" } });
  const property = fc.property(
    fc.oneof(patterns, patterns, fc.constantFrom(".", "./", "/")),
    fc.constantFrom("app", "app/lib"),
    (pattern, folder) => {
      const rule = `Read(${pattern})`;
      world.write(".runtime/settings.json", JSON.stringify({ permissions: { deny: [rule] } }));
      const project = world.path(folder);
      const below = enclosingRules(project, "").rules[0].value.map((text) => coverOf(text, project));
      const fromRoot = coverOf(rule, world.project);
      const wanted = FILES.filter((name) => fromRoot(world.path(name)));
      // Reworded, these two kinds may cover more: a file named like the folder, or a match that starts above the root.
      const compared = /^\*\*\/|\/$/.test(pattern) ? wanted : FILES;
      for (const top of [world.project, "/tree"]) {
        const isCovered = (name: string) => below.some((covers) => covers(`${top}/${name}`, `${top}/${folder}`));
        expect(compared.filter(isCovered)).toEqual(wanted);
      }
    },
  );
  fc.assert(property, { seed: 5, numRuns: 400 * SCALE });
});

test("the rule that is offered for any file covers it, and no other", () => {
  const name = textOf([..."aA*?[]\\!#() ~-é", "\u00a0", "\t", ".x"], 3)
    // The gitignore library misreads a backslash before a bracket, so that rule covers nothing.
    .filter((text) => text && !/\\\s$/.test(text));
  const path = fc.tuple(fc.constantFrom("/p/", "/p/d/", "/nowhere/"), name).map((parts) => parts.join(""));
  const property = fc.property(path, path, (file, other) => {
    const covers = coverOf(`Edit(${patternFor(file, "/p")})`, "/p", false);
    expect([covers(file), covers(other), covers(`${file}a`)]).toEqual([true, other === file, false]);
  });
  fc.assert(property, { seed: 5, numRuns: 1000 * SCALE });
});

test.skipIf(process.platform !== "linux")("a path leads where realpath says, whether or not it exists", () => {
  const world = createWorld({ files: { "a/b/f": "" } });
  const links = { deep: "a/b", up: "..", "a/dangling": "../new/x", "a/b/top": world.project, second: "deep/top/a" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, world.path(name));
  const names = ["a", "b", "f", "..", ".", "new", "deep", "up", "dangling", "top", "second"];
  const paths = fc
    .sample(pathOf(names, 5), { seed: 5, numRuns: 1000 * SCALE, examples: ["new/../deep/.."] })
    .map((path) => `${world.project}/${path}`);
  const real = execFileSync("xargs", ["realpath", "-m"], {
    input: paths.join("\n"),
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  }).split("\n");
  expect(paths.filter((path, at) => destinationOf(path) !== real[at])).toEqual([]);
});

// Only text is classified: nothing is contacted.
test("an address is private or not whichever way it is spelt", () => {
  const octets = fc.tuple(fc.constantFrom(10, 11, 100, 127, 172, 192, 8), fc.nat(255), fc.nat(255), fc.nat(255));
  const property = fc.property(octets, (parts) => {
    const [dotted, whole] = [parts.join("."), parts.reduce((sum, part) => sum * 256 + part)];
    const octal = parts.map((part) => `0${part.toString(8)}`).join(".");
    const spellings = [
      `${dotted}.`,
      whole,
      `0x${whole.toString(16)}`,
      octal,
      `[::ffff:${dotted}]`,
      `[64:ff9b::${dotted}]`,
    ];
    return spellings.every((host) => isPrivateHost(hostOf(`http://${host}/`)) === isPrivateHost(dotted));
  });
  fc.assert(property, { seed: 5, numRuns: 300 * SCALE });
});
