// One run of a batch: which task starts when, and when to stop. How a task runs is in task-run.ts.
import { type FaultData, faultData } from "../core/fault.ts";
import { oneLine } from "../core/text.ts";
import { deferred } from "../core/waiting.ts";
import type { HostEvent } from "../orchestrator/events.ts";
import type { Stats } from "../stats/time-sheet.ts";
import { CircuitBreaker } from "./circuit-breaker.ts";
import type { Dispatch, Run } from "./dispatch.ts";
import { inheritanceOf } from "./inheritance.ts";
import type { Placement } from "./placement.ts";
import type { Plan } from "./plan.ts";
import { ReadyTasks } from "./ready-tasks.ts";
import { bareResult, isSuccess } from "./result.ts";
import type { Results } from "./results.ts";
import type { BatchSpec } from "./spec.ts";
import { isSameTask, startOf } from "./starts.ts";
import type { BatchSummary } from "./tally.ts";
import { fingerprintOf, type Task } from "./task.ts";
import { type TaskEnd, type TaskRules, TaskRun } from "./task-run.ts";
import { keepTime } from "./timekeeping.ts";

/** Starting a task takes the main thread, so a large batch starts in steps, and replies get through in between. */
const STARTS_PER_TICK = 32;

export class Scheduler {
  readonly startedAt = Date.now();
  /** By task id. A task is here from its turn on, and has a run once any earlier start has been put away. */
  readonly running = new Map<string, Run | undefined>();
  /** Never rejects. */
  readonly summary: Promise<BatchSummary>;
  private readonly rules: TaskRules;
  private readonly placement: Placement;
  private readonly drained = deferred();
  private readonly ready: ReadyTasks;
  private readonly breaker: CircuitBreaker;
  private readonly stopTiming: () => Stats;
  private startsLeft: number;
  private stoppedBy?: FaultData;
  private isCancelled = false;
  private isFillScheduled = false;

  constructor(
    readonly spec: BatchSpec,
    { rules, todo, placement }: Plan,
    readonly results: Results,
    readonly dispatch?: Dispatch,
  ) {
    this.rules = rules;
    this.placement = placement;
    this.ready = new ReadyTasks(todo, placement.exclusiveFolderOf);
    this.breaker = new CircuitBreaker(spec.keepsGoing);
    this.startsLeft = Math.min(spec.canary ?? todo.length, todo.length);
    this.stopTiming = keepTime(rules.crew);
    rules.crew.events.on("event", this.countNotice, this);
    this.summary = this.drained.promise.then(() => dispatch?.close()).then(() => this.finish());
    dispatch?.start();
    this.fill();
  }

  private countNotice(event: HostEvent): void {
    if (event.type !== "notice") return;
    const task = this.rules.crew.history.lineage(event.agent).at(-1);
    this.results.tally.notices.add(oneLine(event.text, 400), task?.started.label ?? event.agent);
  }

  /** Starts tasks until the slots are full. */
  fill(): void {
    const { crew } = this.rules;
    const width = crew.setup.settings.concurrency.tasks;
    if (crew.pauses.has(crew.id) && !this.stoppedBy && this.startsLeft > 0) return;
    for (let count = 0; this.running.size < width && this.startsLeft > 0 && !this.stoppedBy; count++) {
      if (count === STARTS_PER_TICK) {
        this.fillSoon();
        return;
      }
      const task = this.ready.take();
      if (!task) break;
      this.startsLeft--;
      this.running.set(task.id, undefined);
      void this.runTask(task)
        .catch((error) => this.cancel(faultData(error)))
        .then(() => {
          this.running.delete(task.id);
          this.fill();
        });
    }
    if (this.running.size === 0) this.drained.resolve();
  }

  /** Starts no more tasks, and stops those that run. All of them go on in the next run. */
  cancel(reason: FaultData): void {
    this.stoppedBy ??= reason;
    this.isCancelled = true;
    for (const run of this.running.values()) run?.stop({ ...reason, code: "cancelled" });
    this.fill();
  }

  private fillSoon(): void {
    if (this.isFillScheduled) return;
    this.isFillScheduled = true;
    setImmediate(() => {
      this.isFillScheduled = false;
      this.fill();
    });
  }

  private async runTask(task: Task): Promise<void> {
    const { rules, dispatch } = this;
    const { crew, ledger } = rules;
    const waits = this.ready.waitsOf(task);
    const fingerprint = fingerprintOf(task, this.spec.schema);
    const terms = { fingerprint, checkout: this.placement.checkoutOf(task), isQueued: dispatch !== undefined };
    const earlier = ledger.entries.get(task.id);
    const hasFailedBefore = earlier && !earlier.progress && isSameTask(earlier, terms);
    if (!hasFailedBefore) this.breaker.watch(task.id);
    const entry = await startOf(task, terms, rules);
    if (this.isCancelled || !entry.progress) return;
    crew.record(crew.id, { type: "task.admitted", id: task.id, agentId: entry.started.agentId, waits });
    const run = dispatch?.runOf(task) ?? new TaskRun(rules, task, entry, entry.progress);
    this.running.set(task.id, run);
    this.settle(task, await run.run(inheritanceOf(entry, rules, this.results)));
  }

  private settle(task: Task, end: TaskEnd): void {
    const { result, cause, fault } = end;
    const reason = this.breaker.judge(end);
    // Tasks that still run find out about a key or a budget for themselves, and may finish without either.
    if (reason === fault) this.stoppedBy ??= reason;
    else if (reason && (this.startsLeft > 0 || this.running.size > 1)) this.cancel(reason);
    this.results.add(result, result.status === "stopped" && this.stoppedBy ? undefined : cause);
    const blocked = this.ready.settle(task, isSuccess(result.status));
    if (result.status !== "failed") return;
    for (const { id } of blocked)
      this.results.add(bareResult(id, "skipped", `It comes after ${task.id}, which failed.`));
  }

  private finish(): BatchSummary {
    const { crew } = this.rules;
    const { spec, results } = this;
    const { tally } = results;
    crew.events.off("event", this.countNotice, this);
    const left = spec.tasks.filter(({ id }) => !results.has(id));
    try {
      for (const { id } of left) results.add(bareResult(id, "stopped", "Left for the next run."));
      results.sort();
    } catch (error) {
      this.stoppedBy = faultData(error);
    }
    results.close();
    // Of the tasks that never started, the last in line has waited as long as any.
    const last = this.stoppedBy && left.at(-1);
    if (last)
      crew.record(crew.id, { type: "time.spent", kind: "wait", durationMs: 0, waits: this.ready.waitsOf(last) });
    const width = Math.min(crew.setup.settings.concurrency.tasks, this.dispatch?.width || Infinity);
    const summary = {
      id: crew.id,
      total: spec.tasks.length,
      counts: tally.counts,
      earlier: tally.earlier,
      branches: tally.branches,
      failures: tally.failures.list(),
      remarks: tally.remarks.list(),
      denials: tally.denials.list(),
      notices: tally.notices.list(),
      usage: crew.history.spent,
      durationMs: Date.now() - this.startedAt,
      results: results.path,
      stoppedBy: this.stoppedBy,
      canary: spec.canary && !this.stoppedBy ? tally.project(left.length, width) : undefined,
    };
    const stats = this.stopTiming();
    crew.record(crew.id, { type: "batch.ended", summary });
    return { ...summary, stats };
  }
}
