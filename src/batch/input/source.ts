import { createReadStream, statSync } from "node:fs";
import { extname } from "node:path";
import { errnoOf, Fault, messageOf } from "../../core/fault.ts";
import { readJson, readJsonLines } from "./json.ts";
import type { Problems, Row } from "./rows.ts";
import { readTable } from "./table.ts";
import { readYaml } from "./yaml.ts";

export const MAX_INPUT_BYTES = 64 * 1024 * 1024;
export const MAX_TASKS = 100_000;

export const tooLarge = (what: string): Fault =>
  new Fault("bad_input", `${what}: a batch takes at most ${MAX_INPUT_BYTES / 2 ** 20} MiB and ${MAX_TASKS} tasks.`, {
    remedy: "Split it into several batches, or name large files in prompts instead of pasting them.",
  });

/** The text of a file, or of stdin for `-`, with LF line ends. */
export async function readSource(file: string, encoding = "utf-8"): Promise<string> {
  const name = file === "-" ? "The input" : file;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    if (file !== "-" && statSync(file).size > MAX_INPUT_BYTES) throw tooLarge(`${name} is too large`);
    for await (const chunk of file === "-" ? process.stdin : createReadStream(file)) {
      size += chunk.length;
      if (size > MAX_INPUT_BYTES) throw tooLarge(`${name} is too large`);
      chunks.push(chunk);
    }
  } catch (cause) {
    if (cause instanceof Fault) throw cause;
    const why = errnoOf(cause) === "ENOENT" ? "it does not exist" : messageOf(cause);
    throw new Fault("bad_input", `Cannot read ${file}: ${why}.`, { cause, remedy: "Correct the path." });
  }
  const bytes = Buffer.concat(chunks);
  const label = { fffe: "utf-16le", feff: "utf-16be", efbb: "utf-8" }[bytes.toString("hex", 0, 2)] ?? encoding;
  try {
    const decoder = new TextDecoder(label, { fatal: true });
    // Without `stream`, some Node versions read windows-1252 as Latin-1 and lose its curly quotes.
    return (decoder.decode(bytes, { stream: true }) + decoder.decode()).replace(/\r\n?/g, "\n");
  } catch (cause) {
    throw new Fault("bad_input", `${name} cannot be read as ${label} text.`, {
      cause,
      remedy: 'Save it as UTF-8 (in a spreadsheet: "CSV UTF-8"), or name its encoding, as in --encoding windows-1252.',
    });
  }
}

/** The extension decides; with none that we know, as on stdin, the first line that is no comment does. */
export async function readRows(text: string, file: string, wanted: string[], problems: Problems): Promise<Row[]> {
  const extension = extname(file).toLowerCase();
  const first = /^[^\S\n]*(?!#|\/\/)(\S.*)/m.exec(text)?.[1] ?? "";
  if (first === "") return [];
  if (extension === ".csv" || extension === ".tsv") return readTable(text, wanted, problems);
  if (extension === ".yaml" || extension === ".yml") return readYaml(text, problems);
  if (extension === ".json" || /^(\[|\{\s*$)/.test(first)) return readJson(text, problems);
  if (extension === ".jsonl" || extension === ".ndjson" || first.startsWith("{")) return readJsonLines(text, problems);
  return /^(-\s|---|tasks:)/.test(first) ? readYaml(text, problems) : readTable(text, wanted, problems);
}
