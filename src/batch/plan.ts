// All that is checked and settled before a run's first task starts.
import { compileAnswerSchema } from "../core/answer-schema.ts";
import { Fault } from "../core/fault.ts";
import { oneLine } from "../core/text.ts";
import type { Crew } from "../orchestrator/crew.ts";
import { newLabel } from "./identity.ts";
import type { Entry, Ledger } from "./ledger.ts";
import { type Placement, placeTasks } from "./placement.ts";
import type { BatchSpec } from "./spec.ts";
import { resumingNotices, standingOf } from "./standing.ts";
import type { Task } from "./task.ts";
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
  const standing = standingOf(spec, ledger);
  const { todo, finished } = standing;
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
    ...(ledger.entries.size > 0 ? await resumingNotices(standing, workshop) : []),
    ...ledger.corrections.map((text) => `Tasks are still told: ${oneLine(text, 200)}`),
    ...(lacksSandbox ? [NO_SANDBOX] : []),
    ...placement.notices,
  ];
  return { rules: { crew, ledger, workshop, attempts, retryModel, schema }, todo, finished, placement, notices };
}

function checkedShare(paths: readonly string[]): string[] {
  const outside = paths.find((path) => /^\/|^$|(^|\/)\.(\.|git)(\/|$)/.test(path));
  if (outside === undefined) return [...new Set(paths.map((path) => path.replace(/\/+$/, "")))];
  throw new Fault("bad_usage", `Cannot share "${outside}" with worktrees.`, {
    remedy: "Name a path inside the repository, such as node_modules.",
  });
}
