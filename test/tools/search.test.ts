import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { agentWith } from "./agent.ts";

const filesOf = (...names: string[]) => Object.fromEntries(names.map((name) => [name, "needle\n"]));
const FILES = { output_mode: "files_with_matches" };

test("odd and hidden names are found, and open as printed", async () => {
  const names = ["-flag", ".github/ci.yml", "a:1:b", "e\u0301.md", "it’s.md", "no\u00a0break", "文档/说明.md"];
  const { text } = agentWith(filesOf(...names));
  expect(await text("Glob", { pattern: "**/*" })).toBe(names.join("\n"));
  expect(await text("Grep", { pattern: "needle", ...FILES })).toBe(names.join("\n"));
  for (const name of names) {
    expect(await text("Read", { file_path: name })).toBe("1\tneedle");
    expect(await text("Grep", { pattern: "needle", path: name })).toBe(`${name}:1:needle`);
  }
});

test.each(["a repository", "a plain folder"])("in %s, no pattern brings back ignored files", async (kind) => {
  const { world, text, caller } = agentWith({
    ...filesOf("a.js", "made.js", "node_modules/b.js"),
    ".gitignore": "made.js\nnode_modules\n",
  });
  if (kind === "a repository") world.commitAll();
  caller.env.RIPGREP_CONFIG_PATH = world.write("../rgrc", "--no-ignore\n--invert-match\n");
  expect(await text("Glob", { pattern: "**/*" })).toBe(".gitignore\na.js");
  expect(await text("Glob", { pattern: "**/*.js" })).toBe("a.js");
  expect(await text("Grep", { pattern: "needle", glob: "*.js" })).toBe("a.js:1:needle");
  expect(await text("Glob", { pattern: "node_modules/*.js" })).toBe("node_modules/b.js");
});

test("a folder's name in a pattern narrows the search, and neither loses nor brings back a file", async () => {
  const { world, text } = agentWith({
    ...filesOf("lib/a.js", "x/lib/deep/b.js", "x/lib/made.js", "x/other/c.js", "x/kept.js", "node_modules/lib/d.js"),
    ".gitignore": "made.js\nnode_modules\n!kept.js\n",
  });
  world.commitAll();
  const globs = {
    "**/lib/**": "lib/a.js\nx/lib/deep/b.js",
    "*/lib/*/*.js": "x/lib/deep/b.js",
    "**/{none/lib/*,other}/*.js": "x/other/c.js",
    "!**/lib/**": "x/kept.js\nx/other/c.js",
  };
  for (const [glob, names] of Object.entries(globs)) {
    expect(await text("Grep", { pattern: "needle", glob, ...FILES }), glob).toBe(names);
  }
  expect(await text("Glob", { pattern: "**/lib/*.js" })).toBe("lib/a.js");
});

test("patterns mean what they do in a shell", async () => {
  const { world, text } = agentWith(filesOf("a.ts", "src/b.ts", "src/c.tsx", "src/(auth)/[id]/page.tsx", "src/d.md"));
  const globs = {
    "*.ts": "a.ts",
    "./src/*.{ts,tsx}": "src/b.ts\nsrc/c.tsx",
    "{a.ts,src/d.md}": "a.ts\nsrc/d.md",
    "**/(auth)/**": "src/(auth)/[id]/page.tsx",
    "src/(auth)/[id]/page.tsx": "src/(auth)/[id]/page.tsx",
    [`${world.project}/src/?.md`]: "src/d.md",
    "*.md": "No files match. Only ** looks inside folders.",
  };
  for (const [pattern, names] of Object.entries(globs)) expect(await text("Glob", { pattern })).toBe(names);
  const greps = { "*.ts": "a.ts\nsrc/b.ts", "src/*.ts": "src/b.ts", "./src/*.ts": "src/b.ts", "!*.ts*": "src/d.md" };
  for (const [glob, names] of Object.entries(greps)) {
    expect(await text("Grep", { pattern: "needle", glob, ...FILES })).toBe(names);
  }
});

test("the gate is shown the folder that a pattern climbs to", () => {
  const { world, prepare } = agentWith();
  expect(prepare("Glob", { pattern: "../home/*" }).access).toEqual({ kind: "search", path: world.home });
});

test("each output mode and option has its effect", async () => {
  const { text } = agentWith({ f: "\ufeffone\r\nTwo\r\n--three\r\ntwo\r\n", "new\nline": "one\n", bin: "one\0" });
  const grep = (pattern: string, options = {}) => text("Grep", { pattern, ...options });
  expect(await grep("^one$")).toBe("f:1:one\nnew\nline:1:one");
  expect(await grep("--three", { context: 1 })).toBe("f-2-Two\nf:3:--three\nf-4-two");
  expect(await grep("two", { "-i": true, output_mode: "count" })).toBe("f:2");
  expect(await grep("two", { "-i": true, head_limit: 1 })).toMatch(/^f:2:Two\n\[Cut at 1 line.*head_limit/);
  expect(await grep("one", { path: "bin" })).toBe("bin: binary file matches");
  expect(await grep("four")).toBe("No matches.");
  expect(await grep("f(")).toMatch(/unclosed group/);
  expect(await grep("one", { path: "nowhere" })).toMatch(/does not exist/);
});

test("a denied file shows in no result, by any route", async () => {
  const lateBinary = `needle\n${"x\n".repeat(100_000)}\0`;
  const files = { ...filesOf("d/open", "d/secret"), "d/secret.bin": lateBinary };
  const { world, text } = agentWith(files, ["Read(d/secret*)"]);
  symlinkSync("d", world.path("link"));
  for (const path of ["d", "link"]) {
    expect(await text("Glob", { pattern: "*", path })).toBe(`${path}/open`);
    for (const [output_mode, rest] of Object.entries({ content: ":1:needle", count: ":1", files_with_matches: "" })) {
      expect(await text("Grep", { pattern: "needle", path, output_mode })).toBe(`${path}/open${rest}`);
    }
  }
});

test("big results are capped in size, and say so", async () => {
  const { text, call } = agentWith({
    log: `needle ${"x".repeat(300)}\n`.repeat(50_000),
    bundle: `needle${"字".repeat(1_700_000)}`,
    ...filesOf(...Array.from({ length: 100 }, (_, n) => `many/file-${n}`)),
  });
  const log = await text("Grep", { pattern: "needle", path: "log", context: 50, head_limit: 0 });
  expect(log.length).toBeLessThan(31_000);
  expect(log).toMatch(/x\n\[Cut at \d+ lines; there is more. Narrow the search.\]$/);
  const bundle = await text("Grep", { pattern: "needle", path: "bundle" });
  expect(bundle.length).toBeLessThan(1000);
  expect(bundle).toMatch(/Long lines were cut/);
  expect((await call("Glob", { pattern: "many/*" }, { maxChars: 600 })).text).toMatch(/\d\n\[More files match/);
});

test("Grep takes the options that models know from ripgrep", async () => {
  const { text } = agentWith({ "a.py": "1\n2\n3\n", "b.py": "2\n", "a.js": "2\n" });
  const grep = (options: object) => text("Grep", { pattern: "2", "-n": true, ...options });
  expect(await grep({ path: "a.py", "-A": 1 })).toBe("a.py:2:2\na.py-3-3");
  expect(await grep({ path: "a.py", "-B": 1 })).toBe("a.py-1-1\na.py:2:2");
  expect(await grep({ path: "a.py", "-C": 1 })).toBe("a.py-1-1\na.py:2:2\na.py-3-3");
  expect(await grep({ type: "py" })).toBe("a.py:2:2\nb.py:1:2");
  expect(await grep({ type: "py", glob: "a.*" })).toBe("a.py:2:2");
});

test("a lone star shows a folder's folders too, but not those that are denied", async () => {
  const { world, text } = agentWith(filesOf("a", "src/deep/b", "private/c"), ["Read(private/)"]);
  world.commitAll();
  expect(await text("Glob", { pattern: "*" })).toBe("a\nsrc/");
  expect(await text("Glob", { pattern: "src/*" })).toBe("src/deep/");
});

test("any name is found by both tools, with its own lines", async () => {
  const unit = fc.constantFrom("a", "字", " ", "\n", ":", "1", "-", "\\", "*", '"', ": binary file matches");
  await fc.assert(
    fc.asyncProperty(
      fc.uniqueArray(fc.string({ unit, minLength: 1, maxLength: 5 }), { minLength: 1 }),
      async (names) => {
        const { text } = agentWith(filesOf(...names));
        const sorted = names.toSorted();
        expect(await text("Glob", { pattern: "**" })).toBe(sorted.join("\n"));
        expect(await text("Grep", { pattern: "needle" })).toBe(sorted.map((name) => `${name}:1:needle`).join("\n"));
      },
    ),
    { seed: 1, numRuns: 12 },
  );
});

test("a multiline search spans LF and CRLF lines alike, within the limits of any search", async () => {
  const { text } = agentWith({
    "crlf.js": "x\r\nopen(\r\n  80);\r\n",
    "lf.js": "x\nopen(\n  80);\n",
    "long.txt": `from\n${"line\n".repeat(500_000)}to\n`,
    "over.txt": `open(\n  80);\n${"x\n".repeat(9 << 20)}`,
  });
  const search = (pattern: string, more = {}) => text("Grep", { pattern, multiline: true, ...more });
  const note = "[With multiline, files over 16 MiB are not searched.]";
  const found = ["crlf.js:2:open(", "crlf.js:3:  80);", "lf.js:2:open(", "lf.js:3:  80);", note].join("\n");
  for (const pattern of ["open\\(\\n +80", "open\\(\n[^\\n]*;$", "open.*?80"])
    expect(await search(pattern)).toBe(found);
  expect(await search("from.*to", { head_limit: 2 })).toMatch(/^long.txt:1:from\nlong.txt:2:line\n\[Cut at 2 lines/);
  expect(await search("open", { path: "over.txt" })).toContain("Search a line at a time");
  expect(await text("Grep", { pattern: "open\\(\\n" })).toContain("multiline: true");
});
