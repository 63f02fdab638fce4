import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { randomId } from "../core/ids.ts";
import { hashOf } from "../core/text.ts";
import { journalFile } from "../journal/format.ts";
import { projectOfJournal } from "../journal/scan.ts";
import { projectFolder } from "../state/folders.ts";

export const identityOfName = (name: string): string => `name:${name}`;
export const identityOfFile = (realPath: string): string => `file:${realPath}`;

/** Each --fresh makes a further batch of a series. `latest` is the last that ran, and `next` the one after it. */
export interface Series {
  latest: string;
  next: string;
  project: string;
}

const stemOf = (text: string): string => `b-${hashOf(text).slice(0, 10)}`;
const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

/** A file or a name has a series in each project that used it. `first` is the id that would start this project's. */
export async function seriesOf(
  home: string,
  identity: string,
  project: string,
): Promise<{ first: string; own?: Series; others: Series[] }> {
  const folder = projectFolder(home, project);
  const stemIn = (name: string): string => stemOf(`${name}:${identity}`);
  const first = stemIn(basename(folder));
  const stems = new Set([first, ...namesIn(dirname(folder)).map(stemIn)]);
  // Listed, not counted up from the first, which may have been pruned.
  const lasts = new Map<string, number>();
  for (const name of namesIn(dirname(journalFile(home, first)))) {
    const stem = name.slice(0, first.length);
    const generation = Number.parseInt(name.slice(stem.length), 10) || 0;
    if (stems.has(stem)) lasts.set(stem, Math.max(generation, lasts.get(stem) ?? 0));
  }
  const others: Series[] = [];
  for (const stem of stems) {
    const last = lasts.get(stem);
    if (last === undefined) continue;
    const ids = { latest: stem + (last || ""), next: stem + (last + 1) };
    if (stem === first) return { first, own: { ...ids, project }, others: [] };
    const its = await projectOfJournal(journalFile(home, ids.latest)).catch(() => undefined);
    if (its !== undefined) others.push({ ...ids, project: its });
  }
  return { first, others };
}

/** What its branches and worktrees are named after. Random, since a repository outlives any record of its batches. */
export function newLabel(name: string): string {
  const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? ["batch"];
  return `${words.join("-").slice(0, 30)}-${randomId().slice(0, 6)}`;
}

export const worktreesFolder = (home: string): string => join(home, "worktrees");
