// A task may be started several times over a batch's runs. Each start has its own agent, worktree and branch.
import { Fault } from "../core/fault.ts";
import type { Entry, Progress } from "./ledger.ts";
import type { Task } from "./task.ts";
import { type TaskRules, TaskRun } from "./task-run.ts";

/** What must still hold for an unfinished start to be taken further. */
interface Terms {
  fingerprint: string;
  checkout?: string;
  isQueued: boolean;
}

export const isSameTask = ({ started }: Entry, { fingerprint, checkout }: Omit<Terms, "isQueued">): boolean =>
  started.fingerprint === fingerprint && started.checkout === checkout;

/** The start that an earlier run left unfinished, if it still fits. Otherwise its work is saved, and a new one made. */
export async function startOf(task: Task, terms: Terms, rules: TaskRules): Promise<Entry> {
  const { crew, ledger } = rules;
  const { id, cwd, verify, setup, after } = task;
  const earlier = ledger.entries.get(id);
  if (earlier?.progress) {
    const isSame = isSameTask(earlier, terms);
    if (isSame && (await isAtHand(earlier, earlier.progress, terms, rules))) return earlier;
    const why = isSame ? "Its worktree is gone, or on another machine." : "The task changed before it was finished.";
    await new TaskRun(rules, task, earlier, earlier.progress).abandon(why);
    if (earlier.progress) throw cannotSave(id);
  }
  const { fingerprint, checkout } = terms;
  const start = { id, round: (earlier?.started.round ?? 0) + 1, agentId: `${crew.id}.${ledger.agentCount + 1}` };
  crew.record(crew.id, { type: "task.started", ...start, fingerprint, cwd, checkout, verify, setup, after });
  return ledger.entries.get(id) as Entry;
}

/** Whether its files are where this run would look for them. */
async function isAtHand({ started }: Entry, progress: Progress, terms: Terms, rules: TaskRules): Promise<boolean> {
  if (progress.isQueued) return terms.isQueued;
  if (!progress.isPrepared) return true;
  if (terms.isQueued) return false;
  return started.checkout === undefined || (await rules.workshop.worktree(started.checkout, started.agentId)).exists;
}

const cannotSave = (id: string): Fault =>
  new Fault("git_failed", `The task ${id} has changed, and its earlier work could not be committed.`, {
    remedy: "`runtime clean` names its worktree: save what you need from it, then remove it.",
  });
