import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { decode } from "../../src/tools/web/charset.ts";
import { lacks } from "../support/needs.ts";
import { SCALE, textOf } from "../support/oracles.ts";

/** A label on the web, Python's name for what it means there, and letters that it has. */
const CHARSETS = [
  ["utf-8", "utf-8", "é€中😀"],
  ["ISO-8859-1", "cp1252", "é€“”—"],
  ["windows-1251", "cp1251", "жЯ№"],
  ["Shift_JIS", "cp932", "日本ソ"],
  ["gb2312", "gbk", "中文"],
  ["euc-kr", "euc_kr", "한글"],
];
const ENCODE =
  "import json, sys; print(json.dumps([text.encode(codec).hex() for text, codec in json.load(sys.stdin)]))";
const DECOYS = ["", "<!-- <meta charset=koi8-r> -->", '<meta name="description" content="On charset=koi8-r">'];

const pages = fc.constantFrom(...CHARSETS).chain(([label, codec, letters]) =>
  fc
    .tuple(textOf([..."a ", ...letters], 8), fc.constantFrom("", '"'), fc.constantFrom(...DECOYS), fc.nat(7))
    .map(([words, quote, decoy, way]) => {
      const header = `text/html; Charset=${quote}${label}${quote}`;
      const meta = `<META charset=${quote}${label}${quote}>`;
      const [type, head, saved = codec] = [
        [header, ""],
        [header, "<meta charset=koi8-r>"],
        ["text/html", meta],
        ["text/html; charset=none", meta],
        ["text/html", `<meta content='text/html; charset=${label}' http-equiv=Content-Type>`],
        [header, meta, "utf-8-sig"],
        ["text/html", "", "utf-16"],
        ["text/html", "<meta charset=utf-16>", "utf-8"],
      ][way];
      return { type, saved, text: `${decoy}${head}<p>${words}` };
    }),
);

test.skipIf(lacks("python3", "--version"))(
  "a page reads as it was written, however it declares its character set",
  () => {
    const all = fc.sample(pages, { seed: 6, numRuns: 400 * SCALE });
    const input = JSON.stringify(all.map(({ text, saved }) => [text, saved]));
    const bodies = JSON.parse(execFileSync("python3", ["-X", "utf8", "-c", ENCODE], { input }).toString());
    for (const [at, { type, saved, text }] of all.entries())
      expect(decode({ body: Buffer.from(bodies[at], "hex"), contentType: type }, true), `${type}, ${saved}`).toBe(text);
  },
);
