import { join } from "node:path";

export const FORMAT_VERSION = 1;

/** A session or batch has one file, shared by all its agents, so that one sync serves every agent that waits for one. */
export const journalFile = (home: string, crewId: string): string => join(home, "journals", `${crewId}.jsonl`);

/** Every batch's results are kept here as JSONL, with or without --out. */
export const resultsPath = (home: string, batchId: string): string => join(home, "results", `${batchId}.jsonl`);
