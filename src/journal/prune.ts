import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { isAgentId, isOfBatch } from "../core/ids.ts";
import { claim } from "../state/claims.ts";
import { journalFile, resultsPath } from "./format.ts";
import { projectOfJournal } from "./scan.ts";
import { dropMissingSessions } from "./session-index.ts";

export interface PruneOptions {
  /** Epoch milliseconds: only journals last written before this go. */
  before: number;
  /** Without it, those of every project. */
  project?: string;
  includesBatches: boolean;
  isDryRun: boolean;
}

/** Deletes old journals, but for those that a live process holds. Returns what went. */
export async function pruneJournals(home: string, options: PruneOptions): Promise<{ id: string; bytes: number }[]> {
  const folder = dirname(journalFile(home, "s-0"));
  const pruned = [];
  const projects = new Set<string>();
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const id = basename(name, ".jsonl");
    const file = journalFile(home, id);
    const isOld = (): boolean => (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) < options.before;
    if (!isAgentId(id) || (isOfBatch(id) && !options.includesBatches) || !isOld()) continue;
    // One that cannot be read belongs to no project that we can tell.
    const project = await projectOfJournal(file).catch(() => undefined);
    if (options.project !== undefined && project !== options.project) continue;
    const held = await claim(home, id);
    if (!("release" in held)) continue;
    try {
      if (!isOld()) continue;
      pruned.push({ id, bytes: statSync(file).size });
      if (options.isDryRun) continue;
      rmSync(resultsPath(home, id), { force: true });
      rmSync(file);
      if (project !== undefined) projects.add(project);
    } finally {
      held.release();
    }
  }
  for (const project of projects) dropMissingSessions(home, project);
  return pruned;
}
