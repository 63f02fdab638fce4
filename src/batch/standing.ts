// What of a batch's earlier runs still stands, and what the user is told about it.
import { oneLine, plural } from "../core/text.ts";
import { branchesOf, notMerged } from "./git/branches.ts";
import type { Entry, Ledger } from "./ledger.ts";
import { isSuccess } from "./result.ts";
import type { BatchSpec } from "./spec.ts";
import { fingerprintOf, inDependencyOrder, type Task } from "./task.ts";
import type { Workshop } from "./workshop.ts";

const IDS_SHOWN = 3;

export interface Standing {
  todo: Task[];
  finished: Entry[];
  /** Of those to do: the unfinished ones that go on, and the successes that no longer stand. */
  goingOn: Entry[];
  outdated: Entry[];
  /** Successes whose tasks have left the batch. */
  dropped: Entry[];
}

/** A success stands unless its task has changed, it could not be landed, or one that it comes after is done anew. */
export function standingOf({ tasks, schema }: BatchSpec, ledger: Ledger): Standing {
  const standing: Standing = { todo: [], finished: [], goingOn: [], outdated: [], dropped: [] };
  const stands = new Set<string>();
  for (const task of inDependencyOrder(tasks)) {
    const entry = ledger.entries.get(task.id);
    if (!entry || entry.setAside) continue;
    const isCurrent =
      ledger.isCurrent(entry, fingerprintOf(task, schema)) && (task.after ?? []).every((id) => stands.has(id));
    const { progress } = entry;
    if (isSuccess(entry.status)) standing[isCurrent ? "finished" : "outdated"].push(entry);
    if (isCurrent && isSuccess(entry.status)) stands.add(task.id);
    if (isCurrent && progress && (progress.isPrepared || !progress.isQueued)) standing.goingOn.push(entry);
  }
  const ids = new Set(tasks.map(({ id }) => id));
  standing.todo = tasks.filter(({ id }) => !stands.has(id));
  standing.dropped = [...ledger.entries.values()].filter(
    ({ started, status }) => isSuccess(status) && !ids.has(started.id),
  );
  return standing;
}

export async function resumingNotices(standing: Standing, workshop: Workshop): Promise<string[]> {
  const { todo, finished, goingOn, outdated, dropped } = standing;
  const open = goingOn.length;
  const rest = `${todo.length} to do${open > 0 ? `, of which ${open} ${open === 1 ? "goes on from its" : "go on from their"} last step` : ""}`;
  const { deleted } = await untaken(finished, workshop);
  const { waiting } = await untaken(dropped, workshop);
  return [
    `Resuming: ${plural(finished.length, "task")} already succeeded, ${rest}. --fresh starts over.`,
    ...about(outdated, 'succeeded before, and will be redone: a field, the check or a task in "after" has changed.'),
    ...about(deleted, "had a branch that was deleted before landing. To have a task done again, change its prompt."),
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
