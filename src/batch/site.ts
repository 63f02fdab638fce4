import type { Crew } from "../orchestrator/crew.ts";
import type { Stopwatch } from "../orchestrator/stopwatch.ts";
import type { Worktree } from "./git/worktree.ts";
import type { Entry } from "./ledger.ts";

/** One task's commands, and where they run. */
export interface Site {
  readonly task: Pick<Entry["started"], "id" | "cwd" | "setup" | "verify">;
  readonly worktree?: Worktree;
  /** The task's folder: in its worktree, if it has one. */
  readonly root: string;
  /** Owns the processes. */
  readonly owner: string;
  readonly signal: AbortSignal;
  /** Times the wait for a slot, apart from the work around it. */
  readonly watch?: Stopwatch;
}

export async function inUnsafeSlot<T>(crew: Crew, { signal, watch }: Site, work: () => Promise<T>): Promise<T> {
  const release = await crew.slot("unsafeTools", signal, () => watch?.waitFor("unsafeTools"));
  watch?.goOn();
  return work().finally(release);
}
