import { existsSync } from "node:fs";
import { join } from "node:path";
import { hashOf } from "../core/text.ts";
import { journalFile } from "../journal/format.ts";

export const identityOfName = (name: string): string => `name:${name}`;
export const identityOfFile = (realPath: string): string => `file:${realPath}`;

/** Each --fresh makes a further batch of an identity. `latest` is the last that ran, and `next` the one after it. */
export function batchIds(home: string, identity: string): { latest?: string; next: string } {
  let latest: string | undefined;
  for (let generation = 0; ; generation++) {
    const next = `b-${hashOf(`${generation} ${identity}`).slice(0, 10)}`;
    if (!existsSync(journalFile(home, next))) return { latest, next };
    latest = next;
  }
}

/** What its branches are named after. */
export const labelOf = (name: string, batchId: string): string =>
  `${
    name
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join("-")
      .slice(0, 30) ?? "batch"
  }-${batchId.slice(2, 8)}`;

/** Every batch's results are kept here as JSONL, with or without --out. */
export const resultsPath = (home: string, batchId: string): string => join(home, "results", `${batchId}.jsonl`);

export const worktreesFolder = (home: string): string => join(home, "worktrees");
