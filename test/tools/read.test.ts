import { execFileSync } from "node:child_process";
import { truncateSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { LineWindow } from "../../src/tools/line-window.ts";
import { agentWith } from "./agent.ts";

const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
const WIDE_PNG = Buffer.concat([PNG.subarray(0, 16), Buffer.from([0, 1, 0, 0]), PNG.subarray(20)]);

test.each([
  ["a BOM and CRLF", "\ufeffa\r\nb\r\n", {}, "1\ta\n2\tb"],
  ["Chinese", "你好世界\n".repeat(2), {}, "1\t你好世界\n2\t你好世界"],
  ["no content", "", {}, "[The file is empty.]"],
  ["a range", "a\nb\nc\nd", { offset: 2, limit: 2 }, "2\tb\n3\tc\n[Lines 2-3 of 4. For more, use offset 4.]"],
  ["a range that ends with it", "a\nb\n", { offset: 0, limit: 2 }, "1\ta\n2\tb"],
  ["an offset past its end", "a\n", { offset: 5 }, "f has only 1 line. Use a smaller offset."],
  ["Latin-1", Buffer.from("caf\xe9", "latin1"), {}, expect.stringMatching(/^1\tcaf\ufffd\n.*not UTF-8/)],
])("reads a file with %s", async (_name, content, range, expected) => {
  expect(await agentWith({ f: content }).text("Read", { file_path: "f", ...range })).toEqual(expected);
});

test("what is not text gets a short answer", async () => {
  const { world, call } = agentWith({
    "utf16.txt": Buffer.from("\ufeff你好", "utf16le"),
    "a.zip": Buffer.from("PK\x03\x04\0\0"),
    "page.png": "<html>404</html>",
    "cut.png": PNG.subarray(0, 40),
    "wide.png": WIDE_PNG,
    "folder/file": "",
  });
  execFileSync("mkfifo", [world.path("pipe")]);
  const expected = {
    "utf16.txt": /UTF-16/,
    "a.zip": /binary/,
    "page.png": /not a whole PNG/,
    "cut.png": /not a whole PNG/,
    "wide.png": /8000 pixels/,
    folder: /is a folder/,
    pipe: /pipe/,
    missing: /does not exist/,
  };
  for (const [file_path, message] of Object.entries(expected)) {
    expect(await call("Read", { file_path })).toEqual({ isError: true, text: expect.stringMatching(message) });
  }
  expect((await call("Edit", { file_path: "pipe", old_string: "a", new_string: "b" })).text).toMatch(/pipe/);
  expect((await call("Grep", { path: "pipe", pattern: "a" })).text).toMatch(/pipe/);
});

test("an image goes only to a model that takes images", async () => {
  const { call, caller } = agentWith({ "dot.jpg": PNG });
  const read = () => call("Read", { file_path: "dot.jpg" });
  expect((await read()).images).toEqual([{ mediaType: "image/png", base64: PNG.toString("base64") }]);
  caller.acceptsImages = false;
  expect(await read()).toEqual({ isError: true, text: expect.stringMatching(/takes none/) });
});

test("a huge log and a huge line are capped, with the way to get more", async () => {
  const { world, text, edit } = agentWith({ log: `${"x".repeat(99)}\n`.repeat(5000), bundle: "字".repeat(1_700_000) });
  // Sparse, and far more than a Buffer or a string can hold.
  truncateSync(world.path("log"), 2 ** 36);
  const log = await text("Read", { file_path: "log" });
  expect(log.length).toBeLessThanOrEqual(50_000);
  const [, last, next] = /\n(\d+)\tx{99}\n\[Lines 1-\1\. For more, use offset (\d+)\.\]$/.exec(log);
  expect(Number(next)).toBe(Number(last) + 1);
  expect((await edit("log", "x", "y")).text).toMatch(/stop at 16 MiB/);
  expect(await text("Read", { file_path: "bundle" })).toMatch(
    /^1\t字{1333}\[… line cut: it has 5100000 bytes\]\n.*limit 1/,
  );
  expect(await text("Read", { file_path: "bundle", limit: 1 })).toMatch(/^1\t字{16000,17000}\[… line cut/);
});

test("lines are the same wherever the chunks fall", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "😀", "\n", "\r\n"), maxLength: 30 });
  fc.assert(
    fc.property(text, fc.integer({ min: 1, max: 7 }), (content, size) => {
      const window = new LineWindow({ firstLine: 2, maxLines: 3, maxChars: 1000, maxLineBytes: 1000 });
      const bytes = Buffer.from(content);
      for (let at = 0; at < bytes.length; at += size) window.add(bytes.subarray(at, at + size));
      window.finish();
      const lines = content.replace(/\r?\n$/, "").split(/\r?\n/);
      expect(window.shown).toEqual(lines.map((line, n) => `${n + 1}\t${line}`).slice(1, 4));
    }),
    { seed: 1 },
  );
});
