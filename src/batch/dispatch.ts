// What a scheduler needs in order to have its tasks run on other machines.
import type { Placement } from "./placement.ts";
import type { BatchSpec } from "./spec.ts";
import type { Task } from "./task.ts";
import type { TaskRules, TaskRun } from "./task-run.ts";

/** A task that has had its turn, wherever it runs. */
export type Run = Pick<TaskRun, "task" | "entry" | "agent" | "activity" | "run" | "stop" | "steer" | "catchUp"> & {
  /** It waits for a worker. */
  readonly isQueued?: boolean;
};

export interface Dispatch {
  readonly notices: string[];
  /** How many tasks the workers seen so far can run at once. */
  readonly width: number;
  /** The queue cannot be reached just now. */
  readonly isCutOff: boolean;
  /** Until then it takes in nothing, and journals nothing. */
  start(): void;
  runOf(task: Task): Run;
  /** Tells the workers of the crew's pauses and the batch's corrections, as they are now. */
  passOnOrders(): void;
  /** Call it once no run is left. Never rejects. */
  close(): Promise<void>;
}

/** When it throws, nothing has been sent. */
export type OpenDispatch = (
  rules: TaskRules,
  spec: BatchSpec,
  todo: readonly Task[],
  placement: Placement,
) => Promise<Dispatch>;
