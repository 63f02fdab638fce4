import fc from "fast-check";
import picomatch from "picomatch";
import { expect, test } from "vitest";
import { askUserQuestion } from "../../src/tools/ask-user-question.ts";
import { withImages } from "../../src/tools/image-file.ts";
import { SCALE } from "../support/oracles.ts";
import { agentWith } from "./agent.ts";

test("however a search is narrowed to save time, it finds each file that its glob matches", async () => {
  const folders = ["", "a/", "b/", ".c/", "a/b/", "b/a/", "a/b/a/"];
  const files = folders.flatMap((folder) => ["x.ts", "y.js", ".z.ts", "ts"].map((name) => folder + name)).sort();
  const { text } = agentWith(Object.fromEntries(files.map((name) => [name, ""])));
  const folder = fc.constantFrom("a", "b", ".c", "*", "**", "**", "?", "{a,b}", "{a/b,b}", "[ab]", "@(a|b)");
  const name = fc.constantFrom("*.ts", "*.{ts,js}", "x.ts", "**", "*s", ".*", "{x.ts,a/y.js}", "?.ts", "ts", "!(x).ts");
  const property = fc.asyncProperty(fc.array(folder, { maxLength: 3 }), name, async (parts, last) => {
    const pattern = [...parts, last].join("/");
    const found = (await text("Glob", { pattern })).split("\n").filter((line) => !line.startsWith("No files match"));
    expect(found).toEqual(files.filter((file) => picomatch.isMatch(file, pattern, { dot: true })));
  });
  await fc.assert(property, { seed: 5, numRuns: 100 * SCALE });
});

const littleEndian = (value: number, bytes: number) => bigEndian(value, bytes).reverse();
const bigEndian = (value: number, bytes: number) => Buffer.from(value.toString(16).padStart(2 * bytes, "0"), "hex");
const bytesOf = (...parts: (string | Buffer)[]) => Buffer.concat(parts.map((part) => Buffer.from(part, "latin1")));
const webp = (kind: string, ...parts: (string | Buffer)[]) => {
  const chunk = bytesOf(...parts, "\0".repeat(8));
  return bytesOf("RIFF", littleEndian(chunk.length + 12, 4), `WEBP${kind}`, littleEndian(chunk.length, 4), chunk);
};
const jpeg = (before: string) => (width: number, height: number) =>
  bytesOf(`\xff\xd8${before}\xff\xc2\0\x0b\x08`, bigEndian(height, 2), bigEndian(width, 2), "\x01\x01\x11\0\xff\xd9");

/** The header and end of each format, for a width and a height. */
const IMAGES: ((width: number, height: number) => Buffer)[] = [
  (width, height) => bytesOf("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", bigEndian(width, 4), bigEndian(height, 4), "IEND"),
  (width, height) => bytesOf("GIF89a", littleEndian(width, 2), littleEndian(height, 2), "\0\0\0;"),
  jpeg("\xff\xe1\0\x06\xff\xc0\0\0"),
  jpeg("\xff\xff"),
  (width, height) => webp("VP8 ", "\0\0\0\x9d\x01\x2a", littleEndian(width, 2), littleEndian(height, 2)),
  (width, height) => webp("VP8L", "\x2f", littleEndian(width - 1 + (height - 1) * 2 ** 14 + 2 ** 28, 4)),
  (width, height) => webp("VP8X", "\0\0\0\0", littleEndian(width - 1, 3), littleEndian(height - 1, 3)),
];

test("an image of any format is sent just when it is whole and no side is over the limit", () => {
  const side = fc.oneof(fc.integer({ min: 1, max: 16_383 }), fc.constantFrom(8000, 8001));
  const property = fc.property(fc.constantFrom(...IMAGES), side, side, fc.nat(), (make, width, height, cut) => {
    const image = make(width, height);
    const [whole, part] = [image, image.subarray(0, cut % image.length)].map((bytes) =>
      withImages("", [bytes.toString("base64")]),
    );
    expect(whole.text).toContain(Math.max(width, height) > 8000 ? "over 8000 pixels" : "[Image 1]");
    expect(part.text).toMatch(/not a whole|over 8000 pixels/);
  });
  fc.assert(property, { seed: 5, numRuns: 500 * SCALE });
});

test("a reply of option numbers stands for their labels, and any other reply is passed on as typed", () => {
  const options = ["Redis", "SQLite", "Files"].map((label) => ({ label }));
  const word = fc.constantFrom("1", "2", "3", "0", "4", "2x", "-1", "or");
  const property = fc.property(
    fc.array(word, { minLength: 1, maxLength: 3 }),
    fc.constantFrom(" ", ",", " , "),
    (words, gap) => {
      const reply = words.join(gap);
      const { display } = askUserQuestion.run({ questions: [{ question: "Which?", options }] }, { replies: [reply] });
      const labels = words.map((number) => options[Number(number) - 1]?.label);
      expect(display.summary).toBe(labels.every(Boolean) ? labels.join(", ") : reply);
    },
  );
  fc.assert(property, { seed: 5, numRuns: 200 * SCALE });
});
