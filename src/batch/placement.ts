import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { plural } from "../core/text.ts";
import { checkRoomForBranches } from "./git/branches.ts";
import { checkoutFinder } from "./git/repository.ts";
import { Problems } from "./input/rows.ts";
import type { BatchSpec } from "./spec.ts";
import type { Task } from "./task.ts";
import type { Workshop } from "./workshop.ts";

/** Where each task works. */
export interface Placement {
  /** The checkout that it gets a worktree of; none for a task that runs in place. */
  checkoutOf(task: Task): string | undefined;
  /** The folder that it must have to itself: a check would otherwise judge another task's half-done work. */
  exclusiveFolderOf(task: Task): string | undefined;
  notices: string[];
}

/** Looks at each repository once, and throws `bad_input` for whatever would keep tasks from their worktrees. */
export async function placeTasks(
  tasks: readonly Task[],
  { isolation, share, idsAreFiles }: Pick<BatchSpec, "isolation" | "share" | "idsAreFiles">,
  workshop: Workshop,
): Promise<Placement> {
  const find = checkoutFinder();
  const checkoutOf = ({ cwd }: Task): string | undefined => (isolation === "none" ? undefined : find(cwd));
  const exclusiveFolderOf = (task: Task): string | undefined =>
    isolation !== "none" && task.verify !== undefined && checkoutOf(task) === undefined ? task.cwd : undefined;
  const problems = new Problems();
  const notices: string[] = [];

  const needed = new Map<string, Set<string>>();
  for (const task of tasks) {
    const checkout = checkoutOf(task);
    const path = idsAreFiles ? join(task.cwd, task.id) : task.cwd;
    if (checkout !== undefined) needed.set(checkout, (needed.get(checkout) ?? new Set<string>()).add(path));
    else if (isolation === "worktree") problems.add(task.cwd, "in no git repository, so it can have no worktree");
  }
  for (const [checkout, inside] of needed) {
    const repository = await workshop.repository(checkout);
    const [missing, isDirty] = await Promise.all([
      repository.notCommitted([...inside]),
      repository.hasUncommittedChanges(),
      checkRoomForBranches(repository),
    ]);
    for (const path of missing) {
      const holder = find(dirname(path));
      const remedy = holder === checkout ? "commit it" : `run the batch in ${holder}`;
      problems.add(path, `not in the current commit of ${checkout}: ${remedy}, leave it out, or pass --isolation none`);
    }
    const commit = repository.head.slice(0, 8);
    if (isDirty) notices.push(`Tasks start from commit ${commit}: uncommitted changes in ${checkout} are left out.`);
  }
  problems.throwIfAny("The batch");

  const lacksPackages = (task: Task): boolean => {
    const checkout = task.verify && !task.setup && share.length === 0 && checkoutOf(task);
    return Boolean(checkout && existsSync(join(checkout, "node_modules")));
  };
  if (tasks.some(lacksPackages)) {
    notices.push(
      "Worktrees have no node_modules. If the check needs it, pass --share node_modules (not with --queue) or --setup 'npm ci'.",
    );
  }
  const exclusive = tasks.flatMap((task) => exclusiveFolderOf(task) ?? []);
  const waiting = exclusive.length - new Set(exclusive).size;
  if (waiting > 0) {
    notices.push(
      `Outside git, tasks with a check take turns in their folder, so ${plural(waiting, "task")} will wait. --isolation none runs them together.`,
    );
  }
  return { checkoutOf, exclusiveFolderOf, notices };
}
