import { createReadStream } from "node:fs";
import { Fault } from "../core/fault.ts";
import { FORMAT_VERSION } from "./format.ts";
import { type JournalRecord, parseRecord } from "./records.ts";

const NEWLINE = 0x0a;
/** Every line starts with its agent, so that lines of others can be passed over unparsed. */
const AGENT_PREFIX = '{"agent":"';

export interface ScanOptions {
  /** Whose records to read. The first record, which opens the journal, is always read. */
  agents?: (id: string) => boolean;
  /** Reads no further than this. */
  maxBytes?: number;
  /** Goes on where an earlier scan ended: after this many bytes, which held this many lines. */
  from?: { byte: number; line: number };
}

/**
 * Visits each whole record in order, in memory that does not grow with the file. `visit` may return "stop".
 * Resolves with the byte length of the records read: anything after the last of them was cut short by a crash.
 */
export async function scanJournal(
  file: string,
  visit: (record: JournalRecord, endByte: number) => unknown,
  { agents, maxBytes = Number.POSITIVE_INFINITY, from }: ScanOptions = {},
): Promise<number> {
  let length = from?.byte ?? 0;
  let lineNumber = from?.line ?? 0;
  let unfinished: Buffer[] = [];
  for await (const chunk of createReadStream(file, {
    highWaterMark: 256 * 1024,
    start: length,
    end: maxBytes - 1,
  }) as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const piece = chunk.subarray(start, end);
      const line = unfinished.length > 0 ? Buffer.concat([...unfinished, piece]) : piece;
      unfinished = [];
      start = end + 1;
      length += line.length + 1;
      lineNumber++;
      if (lineNumber > 1 && agents && isOthers(line, agents)) continue;
      if (visit(parseLine(line, lineNumber, file), length) === "stop") return length;
    }
    if (start < chunk.length) unfinished.push(chunk.subarray(start));
  }
  return length;
}

/** Reads the first record alone. */
export async function projectOfJournal(file: string): Promise<string | undefined> {
  let project: string | undefined;
  await scanJournal(file, (record) => {
    if (record.type === "journal.opened") project = record.project;
    return "stop";
  });
  return project;
}

function isOthers(line: Buffer, isWanted: (id: string) => boolean): boolean {
  if (line.toString("latin1", 0, AGENT_PREFIX.length) !== AGENT_PREFIX) return false;
  return !isWanted(line.toString("latin1", AGENT_PREFIX.length, line.indexOf('"', AGENT_PREFIX.length)));
}

function parseLine(line: Buffer, lineNumber: number, file: string): JournalRecord {
  try {
    const value: { format?: unknown } = JSON.parse(line.toString());
    if (lineNumber === 1 && Number(value.format) > FORMAT_VERSION) throw tooNew(file, value.format);
    return parseRecord(value);
  } catch (cause) {
    if (cause instanceof Fault) throw cause;
    throw new Fault("journal_damaged", `The journal ${file} is damaged at line ${lineNumber}.`, {
      cause,
      remedy: "Restore the file, or keep only the lines before that one to go on from there.",
    });
  }
}

const tooNew = (file: string, format: unknown): Fault =>
  new Fault("journal_damaged", `${file} has journal format ${format}; this version reads up to ${FORMAT_VERSION}.`, {
    remedy: "Upgrade runtime to open it.",
  });
