import { readFileSync } from "node:fs";
import { applyPatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { revertChange } from "../../src/tools/file-change.ts";
import { diffOf } from "../../src/tools/file-diff.ts";
import { agentWith, launcher } from "./agent.ts";

const bytes = (text: string) => Buffer.from(text, "latin1");

test.each([
  ["LF text matches in a CRLF file", "a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"],
  ["a mixed file keeps its endings", "a\r\nb\nc", "c", "d\ne", "a\r\nb\nd\ne"],
  ["a mixed span keeps each ending", "a\r\nb\nc\r\n", "a\nb\nc\n", "a\nB\nc\n", "a\r\nB\nc\r\n"],
  ["new lines follow the line they are on", "a\nb\r\nc\n", "b", "b\nb2", "a\nb\r\nb2\r\nc\n"],
  ["a match may start at a CRLF", "a\r\nb\r\n", "\nb", "", "a\r\n"],
  ["a BOM stays single", "\ufeffone\ntwo", "one", "\ufeff1", "\ufeff1\ntwo"],
  ["a file gains no BOM", "one", "one", "\ufeff1", "1"],
  ["replacement patterns are plain text", "x", "x", "$& $$ $' \\n \\title &amp;", "$& $$ $' \\n \\title &amp;"],
  ["the rest is left alone", "\t“a”  \n\tb \n\tend", "b", "c", "\t“a”  \n\tc \n\tend"],
  ["Chinese is text", "你好，世界\n", "世界", "朋友", "你好，朋友\n"],
])("%s", async (_name, before, old, fresh, after) => {
  const { world, edit } = agentWith({ f: before });
  expect((await edit("f", old, fresh)).isError).toBeFalsy();
  expect(world.read("f")).toBe(after);
});

test.each([
  ["spaces for tabs", "if (a)\n\tgo();\n", "    go();", "x", /line 2 differs from it in tabs or spaces/],
  ["two matches", "go\nstop\ngo\n", "go", "x", /matches 2 times in f \(lines 1, 3\)/],
  ["overlapping matches", "aaa", "aa", "x", /matches 2 times/],
  ["no match", "a", "b", "x", /is not in f/],
  ["no change", "a", "a", "a", /leave f as it is/],
  ["an empty old_string", "a", "", "x", /cannot be empty/],
  ["a masked key", "key = 1", "1", "[redacted key]", /placeholder "\[redacted key\]"/],
  ["half an emoji", "a", "a", "\ud83d", /placeholder/],
  ["a placeholder from Read", bytes("caf\xe9 one"), "caf\ufffd one", "caf\ufffd two", /not UTF-8/],
  ["UTF-8 into Latin-1", bytes("caf\xe9 one"), "one", "é", /not UTF-8/],
  ["the second byte of a GBK character", bytes("\x81Abc"), "Abc", "x", /not UTF-8/],
  ["UTF-16", Buffer.from("\ufeffone", "utf16le"), "o", "x", /UTF-16/],
  ["an archive", bytes("PK\x03\x04\0\0one"), "one", "x", /binary/],
])("an edit with %s is refused, and changes nothing", async (_name, before, old, fresh, message) => {
  const { world, edit, changes } = agentWith({ f: before });
  expect(await edit("f", old, fresh)).toMatchObject({ isError: true, text: expect.stringMatching(message) });
  expect(readFileSync(world.path("f"))).toEqual(Buffer.from(before));
  expect(changes).toEqual([]);
});

test("an ASCII word changes in a GBK file, and every other byte stays", async () => {
  const { world, edit } = agentWith({ f: bytes("// \xc4\xe3\xba\xc3\nlet one;\xff") });
  await edit("f", "one", "two");
  expect(readFileSync(world.path("f"))).toEqual(bytes("// \xc4\xe3\xba\xc3\nlet two;\xff"));
});

test("Write keeps a file's BOM and line endings, and refuses what it would damage", async () => {
  const files = { bom: "\ufeffa\r\nb\r\n", plain: "a\n", latin: bytes("caf\xe9"), unread: "a", docs: "[redacted key]" };
  const { world, call, text } = agentWith(files);
  for (const file_path of ["bom", "plain", "latin", "docs"]) await call("Read", { file_path });
  const write = (file_path: string, content: string) => text("Write", { file_path, content });
  await write("bom", "w\n");
  await write("bom", "\ufeffx\ny\n");
  await write("plain", "\ufeffx\n");
  await write("docs", "Keys show as [redacted key].");
  await write("new/deep/file", "$& \\n\r\n");
  await write("~/at-home", "x");
  expect(["bom", "plain", "docs", "new/deep/file", "../home/at-home"].map(world.read)).toEqual([
    "\ufeffx\r\ny\r\n",
    "x\n",
    "Keys show as [redacted key].",
    "$& \\n\r\n",
    "x",
  ]);
  expect(await write("latin", "cafe")).toMatch(/not UTF-8/);
  expect(await write("copy", "caf\ufffd")).toMatch(/placeholder/);
  expect(await write("unread", "b")).toMatch(/have not read it/);
  expect([world.exists("copy"), world.read("unread")]).toEqual([false, "a"]);
});

const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 40 });

test("any edit does to the text what Read showed, and can be reverted to the byte", async () => {
  const { world, edit, changes, caller } = agentWith();
  const lf = (text: string) => text.replaceAll("\r\n", "\n");
  const cases = fc.tuple(textOf("a", "é", "😀", "\n", "\r\n"), fc.nat(30), fc.nat(3), textOf("b", "$&", "\n"));
  await fc.assert(
    fc.asyncProperty(cases, async ([before, start, length, fresh]) => {
      const old = [...lf(before)].slice(start, start + length + 1).join("");
      fc.pre(old !== "" && old !== fresh);
      world.write("f", before);
      caller.seenFiles.clear();
      await edit("f", old, fresh, true);
      expect(lf(world.read("f"))).toBe(lf(before).split(old).join(fresh));
      expect(await revertChange(changes.at(-1), launcher)).toBe("reverted");
      expect(world.read("f")).toBe(before);
    }),
    { seed: 1, numRuns: 80 },
  );
});

test("a diff turns the old content into the new", () => {
  const lines = textOf("a\n", "b\n", "\n", "é");
  fc.assert(
    fc.property(lines, lines, lines, lines, (head, old, fresh, tail) => {
      const [before, after] = [`${head}${old}${tail}\n`, `${head}${fresh}${tail}\n`];
      const diff = diffOf("f", Buffer.from(before), Buffer.from(after), 10_000);
      expect(applyPatch(before, diff)).toBe(after);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a change to every line of a big file has a bounded diff that says it was cut", async () => {
  const { world, edit } = agentWith({ f: Array.from({ length: 90_000 }, (_, n) => `old ${n}\r\n`).join("") });
  const { text, display } = await edit("f", "old", "new\n", true);
  expect(text).toMatch(/90000 replacements/);
  expect(world.read("f").endsWith("new\r\n 89999\r\n")).toBe(true);
  expect(display.diff.length).toBeLessThan(17_000);
  expect(display.diff).toMatch(/runtime cut/);
});

test("a preview shows the diff, and changes nothing", async () => {
  const { world, prepare } = agentWith({ f: "1\n2\n3\n4\n5\n6\n" });
  const preview = (old_string: string) => prepare("Edit", { file_path: "f", old_string, new_string: "x" }).preview();
  expect(await preview("6")).toBe("--- f\n+++ f\n@@ -3,4 +3,4 @@\n 3\n 4\n 5\n-6\n+x\n");
  await expect(preview("7")).rejects.toThrow(/is not in f/);
  expect(world.read("f")).toBe("1\n2\n3\n4\n5\n6\n");
});
