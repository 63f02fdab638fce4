// A project's sessions, for listing without opening a journal. Each change appends a line, and readers start from the end.
import {
  appendFileSync,
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { oneLine } from "../core/text.ts";
import { ensureStateFolder, projectFolder } from "../state/folders.ts";
import { journalFile } from "./format.ts";

const SessionEntry = z.object({ id: z.string(), title: z.string(), status: z.string(), updatedAt: z.number() });
export type SessionEntry = z.infer<typeof SessionEntry>;

export const titleOf = (firstPrompt: string): string => oneLine(firstPrompt, 80);

const INDEX = "sessions.jsonl";
const indexFile = (home: string, project: string): string => join(projectFolder(home, project), INDEX);

/** The line starts with a newline, so that it survives a torn line before it. */
export function noteSession(home: string, project: string, entry: SessionEntry): void {
  try {
    ensureStateFolder(projectFolder(home, project));
    appendFileSync(indexFile(home, project), `\n${JSON.stringify(entry)}`, { mode: 0o600 });
  } catch {
    // A full disk is reported by the journal, and the session's next change is noted again.
  }
}

/** The `limit` sessions and batches used last, newest first. */
export function recentSessions(
  home: string,
  project: string,
  limit: number,
  isWanted: (id: string) => boolean = () => true,
): SessionEntry[] {
  return recentIn(indexFile(home, project), home, limit, isWanted);
}

/** The same, over all projects. */
export function recentSessionsEverywhere(
  home: string,
  limit: number,
  isWanted: (id: string) => boolean,
): SessionEntry[] {
  const folder = dirname(projectFolder(home, ""));
  return (existsSync(folder) ? readdirSync(folder) : [])
    .flatMap((name) => recentIn(join(folder, name, INDEX), home, limit, isWanted))
    .sort((a, b) => b.updatedAt - a.updatedAt)
    .slice(0, limit);
}

function recentIn(index: string, home: string, limit: number, isWanted: (id: string) => boolean): SessionEntry[] {
  const found = new Map<string, SessionEntry>();
  for (const line of linesFromEnd(index)) {
    const entry = parseEntry(line);
    if (!entry || found.has(entry.id) || !isWanted(entry.id) || !existsSync(journalFile(home, entry.id))) continue;
    if (found.set(entry.id, entry).size === limit) break;
  }
  return [...found.values()];
}

/** Rewrites the index with one line for each session that still has a journal. */
export function dropMissingSessions(home: string, project: string): void {
  const file = indexFile(home, project);
  const draft = `${file}.${process.pid}.tmp`;
  const size = (): number | undefined => statSync(file, { throwIfNoEntry: false })?.size;
  // Again if a session was noted meanwhile.
  for (let sizeRead: number | undefined; sizeRead !== size(); ) {
    sizeRead = size();
    const entries = recentSessions(home, project, Number.POSITIVE_INFINITY).reverse();
    writeFileSync(draft, entries.map((entry) => `\n${JSON.stringify(entry)}`).join(""), { mode: 0o600 });
  }
  if (existsSync(draft)) renameSync(draft, file);
}

function parseEntry(line: string): SessionEntry | undefined {
  try {
    return SessionEntry.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

function* linesFromEnd(file: string): Generator<string> {
  if (!existsSync(file)) return;
  const fd = openSync(file, "r");
  try {
    let rest = Buffer.alloc(0);
    for (let end = fstatSync(fd).size; end > 0; ) {
      const chunk = Buffer.alloc(Math.min(end, 16 * 1024));
      end -= chunk.length;
      readSync(fd, chunk, 0, chunk.length, end);
      rest = Buffer.concat([chunk, rest]);
      for (let cut = rest.lastIndexOf("\n"); cut >= 0; cut = rest.lastIndexOf("\n")) {
        yield rest.toString("utf8", cut + 1);
        rest = rest.subarray(0, cut);
      }
    }
  } finally {
    closeSync(fd);
  }
}
