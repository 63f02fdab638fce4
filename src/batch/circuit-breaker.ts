import type { FaultData } from "../core/fault.ts";
import { HALTING_CODES } from "../core/fault.ts";
import { isSuccess } from "./result.ts";
import type { TaskEnd } from "./task-run.ts";

const FIRST_TASKS = 5;
const OUTAGE_TASKS = 10;

/** Whether every other task would meet this fault too. A task's own budget stops only that task. */
export const haltsBatch = ({ code }: FaultData): boolean => HALTING_CODES.has(code) && code !== "task_budget_spent";

/** Says when going on would only waste money or time. */
export class CircuitBreaker {
  /** The first to start, not the first to end: those are mostly the quick failures. */
  private readonly first = new Set<string>();
  private readonly causes: (string | undefined)[] = [];
  private hasSucceeded = false;
  private unavailableInARow = 0;

  constructor(private readonly keepsGoing: boolean) {}

  /** Not for tasks that failed in an earlier run: failing again, they would keep all others from their turn. */
  watch(taskId: string): void {
    if (this.first.size < FIRST_TASKS) this.first.add(taskId);
  }

  /** Why the batch should stop, if it should. */
  judge({ result, cause, fault }: TaskEnd): FaultData | undefined {
    if (fault && HALTING_CODES.has(fault.code)) return haltsBatch(fault) ? fault : undefined;
    if (this.keepsGoing || result.status === "stopped") return undefined;
    this.hasSucceeded ||= isSuccess(result.status);
    this.unavailableInARow = fault?.code === "model_unavailable" ? this.unavailableInARow + 1 : 0;
    if (this.unavailableInARow === OUTAGE_TASKS) return giveUp(`${OUTAGE_TASKS} tasks in a row`, cause);
    if (this.hasSucceeded || !this.first.has(result.id) || this.causes.push(cause) < FIRST_TASKS) return undefined;
    return new Set(this.causes).size === 1 ? giveUp(`The first ${FIRST_TASKS} tasks all`, cause) : undefined;
  }
}

const giveUp = (which: string, cause = ""): FaultData => ({
  code: "no_progress",
  message: `${which} failed for one cause: ${cause.replace(/\.?$/, ".")}`,
  remedy: "Correct it and run the same command again, or pass --keep-going.",
});
