// Finding batches and tasks on disk by the names that people know them by. No host is needed.

import { existsSync, realpathSync } from "node:fs";
import { stateFolder } from "../core/home.ts";
import { isOfBatch } from "../core/ids.ts";
import { journalFile } from "../journal/format.ts";
import { scanJournal } from "../journal/scan.ts";
import { recentSessions } from "../journal/session-index.ts";
import type { ClientContext } from "../settings/client-context.ts";
import { batchIds, identityOfFile, identityOfName } from "./identity.ts";
import { Ledger } from "./ledger.ts";

const BATCHES_SEARCHED = 10;

/** The id of a batch, by its file or its --name; or of a task's agent, in the project's latest batch with that task. */
export async function lookUp(typed: string, { env, project }: ClientContext): Promise<string | undefined> {
  const home = stateFolder(env);
  const byFile = existsSync(typed) ? batchIds(home, identityOfFile(realpathSync.native(typed))).latest : undefined;
  const batchId = byFile ?? batchIds(home, identityOfName(typed)).latest;
  if (batchId) return batchId;
  for (const { id } of recentSessions(home, project, BATCHES_SEARCHED, isOfBatch)) {
    const entry = (await readLedger(home, id)).entries.get(typed);
    if (entry) return entry.started.agentId;
  }
  return undefined;
}

/** Where a batch's tasks stand, for reading only. */
export async function readLedger(home: string, batchId: string): Promise<Ledger> {
  const ledger = new Ledger();
  await scanJournal(journalFile(home, batchId), (record) => ledger.apply(record), { agents: (id) => id === batchId });
  return ledger;
}
