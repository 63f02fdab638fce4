// All that is checked and settled before a run's first task starts.
import { compileAnswerSchema } from "../core/answer-schema.ts";
import { Fault } from "../core/fault.ts";
import { oneLine, plural } from "../core/text.ts";
import type { Crew } from "../orchestrator/crew.ts";
import { newLabel } from "./identity.ts";
import type { Entry, Ledger } from "./ledger.ts";
import { type Placement, placeTasks } from "./placement.ts";
import { isSuccess } from "./result.ts";
import type { BatchSpec } from "./spec.ts";
import { fingerprintOf, type Task } from "./task.ts";
import type { TaskRules } from "./task-run.ts";
import { Workshop } from "./workshop.ts";

export interface Plan {
  rules: TaskRules;
  todo: Task[];
  /** Successes of earlier runs that still stand. */
  finished: Entry[];
  placement: Placement;
  notices: string[];
}

const NO_SANDBOX =
  "There is no sandbox here: agents may edit files, their commands need --allow, and checks and hooks run unconfined.";

/** When it throws, nothing has run. */
export async function planRun(crew: Crew, ledger: Ledger, spec: BatchSpec): Promise<Plan> {
  const { name, attempts, retryModel } = spec;
  const { setup } = crew;
  const { todo, finished } = sortTasks(spec, ledger);
  // A queue's workers have their own models and sandboxes.
  const here = spec.queue === undefined ? todo : [];
  for (const model of new Set(here.flatMap(({ model }) => [model, retryModel ?? model]))) setup.model(model);
  const schema = spec.schema === undefined ? undefined : await compileAnswerSchema(spec.schema);
  const share = checkedShare([...setup.settings.batch.share, ...spec.share]);
  const workshop = new Workshop(crew, ledger.started?.label ?? newLabel(name), share);
  const placement = await placeTasks(todo, { ...spec, share }, workshop);
  // A repository that has been moved or deleted has nothing to sweep.
  for (const checkout of ledger.checkouts) await workshop.sweep(checkout, ledger).catch(() => {});

  const lacksSandbox = setup.mode === "auto" && here.length > 0 && !(await setup.policy.canConfine());
  const notices = [
    ...(ledger.entries.size > 0 ? [resuming(todo, finished.length, ledger)] : []),
    ...ledger.corrections.map((text) => `Tasks are still told: ${oneLine(text, 200)}`),
    ...(lacksSandbox ? [NO_SANDBOX] : []),
    ...placement.notices,
  ];
  return { rules: { crew, ledger, workshop, attempts, retryModel, schema }, todo, finished, placement, notices };
}

/** A success stands unless its task has changed, or its branch could not be landed. */
function sortTasks({ tasks, schema }: BatchSpec, ledger: Ledger): Pick<Plan, "todo" | "finished"> {
  const todo: Task[] = [];
  const finished: Entry[] = [];
  for (const task of tasks) {
    const entry = ledger.entries.get(task.id);
    const stands = entry && isSuccess(entry.status) && !entry.setAside;
    if (stands && entry.started.fingerprint === fingerprintOf(task, schema)) finished.push(entry);
    else todo.push(task);
  }
  return { todo, finished };
}

function resuming(todo: readonly Task[], finished: number, ledger: Ledger): string {
  const open = todo
    .map(({ id }) => ledger.entries.get(id)?.progress)
    .filter((left) => left && (left.isPrepared || !left.isQueued)).length;
  const rest = `${todo.length} to do${open > 0 ? `, of which ${open} ${open === 1 ? "goes on from its" : "go on from their"} last step` : ""}`;
  return `Resuming: ${plural(finished, "task")} already succeeded, ${rest}. --fresh starts over.`;
}

function checkedShare(paths: readonly string[]): string[] {
  const outside = paths.find((path) => /^\/|^$|(^|\/)\.(\.|git)(\/|$)/.test(path));
  if (outside === undefined) return [...new Set(paths.map((path) => path.replace(/\/+$/, "")))];
  throw new Fault("bad_usage", `Cannot share "${outside}" with worktrees.`, {
    remedy: "Name a path inside the repository, such as node_modules.",
  });
}
