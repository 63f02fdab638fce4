import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { Fault } from "../core/fault.ts";
import { randomId } from "../core/ids.ts";
import { hashOf } from "../core/text.ts";
import { journalFile } from "../journal/format.ts";
import { findOwner } from "../state/claims.ts";

export const identityOfName = (name: string): string => `name:${name}`;
export const identityOfFile = (realPath: string): string => `file:${realPath}`;

/** Each --fresh makes a further batch of an identity. `latest` is the last that ran, and `next` the one after it. */
export function batchIds(home: string, identity: string): { latest?: string; next: string } {
  const stem = `b-${hashOf(identity).slice(0, 10)}`;
  const folder = dirname(journalFile(home, stem));
  // Listed, not counted up from the first, which may have been pruned.
  const generations = (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => name.startsWith(stem))
    .map((name) => Number.parseInt(name.slice(stem.length), 10) || 0);
  if (generations.length === 0) return { next: stem };
  const last = Math.max(...generations);
  return { latest: stem + (last || ""), next: stem + (last + 1) };
}

/** The batch that a run goes on with, or starts. */
export async function batchIdFor(home: string, identity: string, isFresh = false): Promise<string> {
  const { latest, next } = batchIds(home, identity);
  if (isFresh && latest && (await findOwner(home, latest))) {
    throw new Fault("busy", `This batch is running as ${latest}.`, {
      remedy: `Stop it with \`runtime cancel ${latest}\` before starting over.`,
    });
  }
  return (!isFresh && latest) || next;
}

/** What its branches and worktrees are named after. Random, since a repository outlives any record of its batches. */
export function newLabel(name: string): string {
  const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? ["batch"];
  return `${words.join("-").slice(0, 30)}-${randomId().slice(0, 6)}`;
}

export const worktreesFolder = (home: string): string => join(home, "worktrees");
