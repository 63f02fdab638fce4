import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { plural } from "../core/text.ts";
import { Path } from "./caller-paths.ts";
import { BOM, SMALL_BYTES } from "./file-content.ts";
import { countLines } from "./file-diff.ts";
import { defineFileTool } from "./file-tool.ts";
import { endingsOf, withEndings } from "./line-endings.ts";
import { refusal } from "./refusal.ts";

/** Read shows neither a BOM nor CRLF, so the model cannot be asked to keep them. */
function inFormOf(before: Buffer, content: string): string {
  const sample = before.toString("utf8", 0, SMALL_BYTES);
  const endings = endingsOf(sample);
  const isCrlf = endings.filter((ending) => ending === "\r\n").length > endings.length / 2;
  return (sample.startsWith(BOM) ? BOM : "") + withEndings(content.replace(/^\ufeff+/, ""), isCrlf ? ["\r\n"] : []);
}

export const write = defineFileTool({
  name: "Write",
  description:
    "Create a file, and its folders, or replace all of a file that you have read. To change part of one, use Edit.",
  input: z.strictObject({ file_path: Path, content: z.string() }),
  revise({ content }, { name, before, wasSeen }) {
    if (before && !isUtf8(before)) {
      throw refusal(`${name} is not UTF-8, and Write would change its encoding.`, "Use Edit, or Bash with iconv.");
    }
    if (before?.length && !wasSeen) throw refusal(`${name} exists, and you have not read it.`, "Read it first.");
    const after = Buffer.from(before ? inFormOf(before, content) : content);
    return { after, verb: before ? "Rewrote" : "Created", detail: plural(countLines(after), "line") };
  },
});
