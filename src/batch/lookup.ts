// Finding batches and tasks on disk by the names that people know them by. No host is needed.

import { existsSync, realpathSync } from "node:fs";
import { Fault } from "../core/fault.ts";
import { stateFolder } from "../core/home.ts";
import { isOfBatch } from "../core/ids.ts";
import { isInside } from "../core/paths.ts";
import { journalFile } from "../journal/format.ts";
import { scanJournal } from "../journal/scan.ts";
import { recentSessions } from "../journal/session-index.ts";
import type { ClientContext } from "../settings/client-context.ts";
import { findOwner } from "../state/claims.ts";
import { identityOfFile, identityOfName, type Series, seriesOf } from "./identity.ts";
import type { BatchInput } from "./input/load.ts";
import { type Entry, Ledger } from "./ledger.ts";

const BATCHES_SEARCHED = 10;

/** The batch that a run goes on with, or starts. */
export async function batchIdFor(input: BatchInput, { env, project }: ClientContext, isFresh = false): Promise<string> {
  const home = stateFolder(env);
  const { first, own, others } = await seriesOf(home, input.identity, project);
  const folders = new Set(input.tasks.map(({ cwd }) => cwd));
  let series = own;
  let nearby: Series | undefined;
  for (const other of others) {
    const theirs = await foldersOf(home, other.latest);
    // Tasks that name their folders are the same work from wherever they are run. Those that name none have moved.
    const hasMoved = theirs.has(other.project) && !folders.has(other.project);
    if (!hasMoved && [...theirs].some((folder) => folders.has(folder))) series ??= other;
    if (theirs.size > 0 && (isInside(other.project, project) || isInside(project, other.project))) nearby = other;
  }
  if (!series && nearby && !isFresh) {
    throw new Fault(
      "bad_usage",
      `This batch ran in ${nearby.project}. From here, its tasks would start anew in ${project}.`,
      {
        remedy:
          "Go on from that folder, or name it with --project. If you meant another batch here, pass --fresh once.",
      },
    );
  }
  if (!series || !isFresh) return series?.latest ?? first;
  if (!(await findOwner(home, series.latest))) return series.next;
  throw new Fault("busy", `This batch is running as ${series.latest}.`, {
    remedy: `Stop it with \`runtime cancel ${series.latest}\` before starting over.`,
  });
}

/** Where another project's batch worked. A journal that cannot be read is that project's trouble alone. */
async function foldersOf(home: string, batchId: string): Promise<Set<string>> {
  const { entries } = await readLedger(home, batchId).catch(() => new Ledger());
  return new Set([...entries.values()].map(({ started }) => started.cwd));
}

/**
 * The id of a batch, by its file or its --name; or of a task's agent, in the project's latest batch with that task.
 * What this project has goes before another's batch.
 */
export async function lookUp(typed: string, { env, project }: ClientContext): Promise<string | undefined> {
  const home = stateFolder(env);
  const byFile = existsSync(typed) ? [identityOfFile(realpathSync.native(typed))] : [];
  const elsewhere: Series[] = [];
  for (const identity of [...byFile, identityOfName(typed)]) {
    const { own, others } = await seriesOf(home, identity, project);
    if (own) return own.latest;
    elsewhere.push(...others);
  }
  for (const { id } of recentSessions(home, project, BATCHES_SEARCHED, isOfBatch)) {
    const entry = (await readLedger(home, id)).entries.get(typed);
    if (entry) return entry.started.agentId;
  }
  const around = elsewhere.filter((series) => isInside(series.project, project));
  const found = around.length > 0 ? around : elsewhere;
  if (found.length <= 1) return found[0]?.latest;
  const choices = found.map((series) => `${series.latest} in ${series.project}`).join(", ");
  throw new Fault("bad_usage", `${typed} is a batch in several projects: ${choices}.`, { remedy: "Give its id." });
}

/** The tasks of this project's latest batch of an identity. */
export async function latestEntries(home: string, identity: string, project: string): Promise<Map<string, Entry>> {
  const { own } = await seriesOf(home, identity, project);
  return own ? (await readLedger(home, own.latest)).entries : new Map();
}

/** Where a batch's tasks stand, for reading only. */
export async function readLedger(home: string, batchId: string): Promise<Ledger> {
  const ledger = new Ledger();
  await scanJournal(journalFile(home, batchId), (record) => ledger.apply(record), { agents: (id) => id === batchId });
  return ledger;
}
