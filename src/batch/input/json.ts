import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { messageOf } from "../../core/fault.ts";
import { type Problems, type Row, rowsOfDocument, rowsOfEntry } from "./rows.ts";

export function readJsonLines(text: string, problems: Problems): Row[] {
  return text.split("\n").flatMap((raw, at) => {
    // Trimming also drops the BOM that joining two files leaves in the middle.
    const line = raw.trim();
    if (line === "" || line.startsWith("#") || line.startsWith("//")) return [];
    const place = `line ${at + 1}`;
    try {
      return rowsOfEntry(JSON.parse(line.replace(/,$/, "")), place, problems);
    } catch (error) {
      problems.add(place, `not one JSON value on one line (${messageOf(error)})`);
      return [];
    }
  });
}

/** JSON as people write it, with comments and trailing commas. */
export function parseJson(text: string): { value: unknown } | { line: number; cause: string } {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (!error) return { value };
  return { line: text.slice(0, error.offset).split("\n").length, cause: printParseErrorCode(error.error) };
}

export function readJson(text: string, problems: Problems): Row[] {
  const read = parseJson(text);
  if ("value" in read) return rowsOfDocument(read.value, problems);
  if (read.cause === "EndOfFileExpected" && /^\s*\{.*\}\s*\n/.test(text)) return readJsonLines(text, problems);
  problems.add(`line ${read.line}`, `not valid JSON (${read.cause})`);
  return [];
}
