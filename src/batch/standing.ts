// What of a batch's earlier runs still stands, and what the user is told about it.
import { oneLine, plural } from "../core/text.ts";
import { branchesOf, notMerged } from "./git/branches.ts";
import type { Entry, Ledger } from "./ledger.ts";
import { isSuccess } from "./result.ts";
import type { BatchSpec } from "./spec.ts";
import { fingerprintOf, type Task } from "./task.ts";
import type { Workshop } from "./workshop.ts";

const IDS_SHOWN = 3;
const REDO = "To have a task done again, change its prompt.";

export interface Standing {
  todo: Task[];
  finished: Entry[];
  /** Of those to do: the unfinished ones that go on, and the successes whose tasks have changed. */
  goingOn: Entry[];
  changed: Entry[];
  /** Of the finished: those that come after a task which is done anew. */
  overtaken: Entry[];
  /** Successes whose tasks have left the batch. */
  dropped: Entry[];
}

/** A success stands unless its own task has changed, or it could not be landed. */
export function standingOf({ tasks, schema }: BatchSpec, ledger: Ledger): Standing {
  const todo: Task[] = [];
  const [finished, goingOn, changed]: [Entry[], Entry[], Entry[]] = [[], [], []];
  for (const task of tasks) {
    const known = ledger.entries.get(task.id);
    const entry = known?.setAside ? undefined : known;
    const isSame = entry !== undefined && entry.started.fingerprint === fingerprintOf(task, schema);
    const hasSucceeded = entry !== undefined && isSuccess(entry.status);
    if (hasSucceeded) (isSame ? finished : changed).push(entry);
    if (!hasSucceeded || !isSame) todo.push(task);
    if (isSame && entry.progress && (entry.progress.isPrepared || !entry.progress.isQueued)) goingOn.push(entry);
  }
  const [all, left] = [new Set(tasks.map(({ id }) => id)), new Set(todo.map(({ id }) => id))];
  const overtaken = finished.filter(({ started }) => started.after?.some((id) => left.has(id)));
  const dropped = [...ledger.entries.values()].filter(
    ({ started, status }) => isSuccess(status) && !all.has(started.id),
  );
  return { todo, finished, goingOn, changed, overtaken, dropped };
}

export async function resumingNotices(standing: Standing, workshop: Workshop): Promise<string[]> {
  const { todo, finished, goingOn, changed, overtaken, dropped } = standing;
  const open = goingOn.length;
  const rest = `${todo.length} to do${open > 0 ? `, of which ${open} ${open === 1 ? "goes on from its" : "go on from their"} last step` : ""}`;
  const { deleted } = await untaken(finished, workshop);
  const { waiting } = await untaken(dropped, workshop);
  return [
    `Resuming: ${plural(finished.length, "task")} already succeeded, ${rest}. --fresh starts over.`,
    ...about(changed, "succeeded before, and will be redone: a field or the check has changed."),
    ...about(overtaken, `succeeded after a task that is now redone, and will not be redone with it. ${REDO}`),
    ...about(deleted, `had a branch that was deleted before landing. ${REDO}`),
    ...about(waiting, "succeeded before, but left the batch, and so will not be in its results or be landed."),
  ];
}

function about(entries: readonly Entry[], what: string): string[] {
  if (entries.length === 0) return [];
  const ids = entries.slice(0, IDS_SHOWN).map(({ started }) => oneLine(started.id, 40));
  return [`${plural(entries.length, "task")} (${ids.join(", ")}${entries.length > IDS_SHOWN ? ", …" : ""}) ${what}`];
}

/** Those whose work was neither landed nor merged, by whether their branch is still there. */
async function untaken(entries: readonly Entry[], workshop: Workshop): Promise<Record<"waiting" | "deleted", Entry[]>> {
  const found: Record<"waiting" | "deleted", Entry[]> = { waiting: [], deleted: [] };
  const open = entries.filter(({ branch, landed }) => branch && !landed);
  for (const checkout of new Set(open.map(({ started }) => started.checkout ?? ""))) {
    const repository = await workshop.repository(checkout).catch(() => undefined);
    if (!repository) continue;
    const here = open.filter(({ started }) => started.checkout === checkout);
    const branches = await branchesOf(repository, workshop.label);
    const lacking = await notMerged(
      repository,
      workshop.label,
      here.map(({ commit = "" }) => commit),
    );
    for (const entry of here) {
      if (lacking.has(entry.commit ?? "")) found[branches.has(entry.branch ?? "") ? "waiting" : "deleted"].push(entry);
    }
  }
  return found;
}
