import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { plural } from "../core/text.ts";
import { absolutePath, Path } from "./caller-paths.ts";
import { missingFile } from "./file-content.ts";
import { defineFileTool, requireChangeable } from "./file-tool.ts";
import { endingFinder, endingsOf, offsetMapper, withEndings, withLf } from "./line-endings.ts";
import { refusal } from "./refusal.ts";

// The work is done on strings of one character a byte, so that no byte outside a match can change.
const asBytes = (text: string): string => Buffer.from(text).toString("latin1");
const BOM_BYTES = /^\xef\xbb\xbf/;
const NOT_ASCII = /[\x80-\xff]/;
const MAX_MATCHES = 100_000;
const LINES_NAMED = 5;

function matchesOf(text: string, wanted: string, step: number): number[] {
  const offsets: number[] = [];
  for (
    let at = text.indexOf(wanted);
    at !== -1 && offsets.length <= MAX_MATCHES;
    at = text.indexOf(wanted, at + step)
  ) {
    offsets.push(at);
  }
  return offsets;
}

const lineAt = (text: string, offset: number): number => text.slice(0, offset).split("\n").length;

function notFound(name: string, text: string, wanted: string): Error {
  const squeezed = (source: string): string => source.replace(/[ \t]+/g, "");
  const [bare, bareWanted] = [squeezed(text), squeezed(wanted)];
  const near = bareWanted.trim() ? bare.indexOf(bareWanted) : -1;
  if (near === -1) {
    return refusal(`old_string is not in ${name}.`, "Read the file and copy the text exactly, without line numbers.");
  }
  return refusal(
    `old_string is not in ${name}: the text at line ${lineAt(bare, near)} differs from it in tabs or spaces.`,
    "Copy the whitespace exactly as Read shows it.",
  );
}

function ambiguous(name: string, text: string, offsets: number[]): Error {
  const lines = offsets.slice(0, LINES_NAMED).map((offset) => lineAt(text, offset));
  return refusal(
    `old_string matches ${offsets.length} times in ${name} (lines ${lines.join(", ")}${offsets.length > LINES_NAMED ? ", …" : ""}).`,
    "Add the lines around the one you mean, or set replace_all.",
  );
}

const notUtf8 = (name: string): Error =>
  refusal(
    `${name} is not UTF-8, so only ASCII text that starts after an ASCII character can be changed in it.`,
    "Choose such a span, or use Bash with iconv.",
  );

/** `offsets` are those of `withLf(text)`. */
function replaceAt(text: string, offsets: number[], length: number, replacement: string): string {
  const [toOffset, endingAt] = [offsetMapper(text), endingFinder(text)];
  let result = "";
  let copied = 0;
  for (const offset of offsets) {
    const [start, end] = [toOffset(offset), toOffset(offset + length)];
    const endings = endingsOf(text.slice(start, end));
    result += text.slice(copied, start) + withEndings(replacement, endings.length > 0 ? endings : [endingAt(start)]);
    copied = end;
  }
  return result + text.slice(copied);
}

export const edit = defineFileTool({
  name: "Edit",
  description:
    "Replace exact text in a file. old_string must match once, whitespace included and without Read's line numbers: " +
    "add nearby lines to make it unique, or set replace_all. Keep edits small and in the style of the code around them.",
  input: z.strictObject({
    file_path: Path,
    old_string: z.string().refine(Boolean, "It cannot be empty; create a file with Write"),
    new_string: z.string(),
    replace_all: z.boolean().optional(),
  }),
  isPartial: true,
  revise({ file_path, old_string, new_string, replace_all }, { name, before }, caller) {
    if (!before) throw missingFile(absolutePath(file_path, caller), caller);
    const whole = before.toString("latin1");
    const text = whole.replace(BOM_BYTES, "");
    const shown = withLf(text);
    const wanted = withLf(asBytes(old_string.replace(/^\ufeff(?!$)/, "")));
    const replacement = asBytes(new_string);
    const isLegacy = !isUtf8(before);
    if (isLegacy && NOT_ASCII.test(wanted + replacement)) throw notUtf8(name);

    // A single match must not even overlap another.
    const offsets = matchesOf(shown, wanted, replace_all ? wanted.length : 1);
    if (offsets.length === 0) throw notFound(name, shown, wanted);
    if (offsets.length > MAX_MATCHES) {
      throw refusal(`old_string matches over ${MAX_MATCHES} times in ${name}.`, "Use Bash for a change of this size.");
    }
    if (offsets.length > 1 && !replace_all) throw ambiguous(name, shown, offsets);
    // In GBK and Shift JIS, the second byte of a character can look like an ASCII letter.
    if (isLegacy && offsets.some((offset) => NOT_ASCII.test(shown[offset - 1] ?? ""))) throw notUtf8(name);
    requireChangeable(name, shown.length + offsets.length * (replacement.length - wanted.length));

    const bom = whole.slice(0, whole.length - text.length);
    const after = Buffer.from(
      bom + replaceAt(text, offsets, wanted.length, replacement).replace(BOM_BYTES, ""),
      "latin1",
    );
    if (after.equals(before)) throw refusal(`That edit would leave ${name} as it is.`, "Make new_string differ.");
    return { after, verb: "Edited", detail: plural(offsets.length, "replacement") };
  },
});
