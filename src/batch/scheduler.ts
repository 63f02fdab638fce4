// One run of a batch: which task starts when, and when to stop. How a task runs is in task-run.ts.
import { Fault, type FaultData, faultData } from "../core/fault.ts";
import { clipMiddle, oneLine } from "../core/text.ts";
import { deferred } from "../core/waiting.ts";
import type { HostEvent } from "../orchestrator/events.ts";
import type { Stats } from "../stats/time-sheet.ts";
import { CircuitBreaker } from "./circuit-breaker.ts";
import type { Dispatch, Run } from "./dispatch.ts";
import { integrationBranch, tipOf } from "./git/branches.ts";
import type { Entry } from "./ledger.ts";
import type { Placement } from "./placement.ts";
import { ReadyTasks } from "./ready-tasks.ts";
import { bareResult, isSuccess } from "./result.ts";
import type { Results } from "./results.ts";
import type { BatchSpec } from "./spec.ts";
import type { BatchSummary } from "./tally.ts";
import { fingerprintOf, type Task } from "./task.ts";
import { type Inheritance, type TaskEnd, type TaskRules, TaskRun } from "./task-run.ts";
import { keepTime } from "./timekeeping.ts";

/** For all the answers that one task is handed. */
const MAX_ANSWERS_CHARS = 100_000;
/** Starting a task takes the main thread, so a large batch starts in steps, and replies get through in between. */
const STARTS_PER_TICK = 32;

export class Scheduler {
  readonly startedAt = Date.now();
  /** By task id. A task is here from its turn on, and has a run once any earlier start has been put away. */
  readonly running = new Map<string, Run | undefined>();
  /** Never rejects. */
  readonly summary: Promise<BatchSummary>;
  private readonly drained = deferred();
  private readonly ready: ReadyTasks;
  private readonly breaker: CircuitBreaker;
  private readonly stopTiming: () => Stats;
  private startsLeft: number;
  private stoppedBy?: FaultData;
  private isCancelled = false;
  private isFillScheduled = false;

  constructor(
    private readonly rules: TaskRules,
    readonly spec: BatchSpec,
    todo: readonly Task[],
    private readonly placement: Placement,
    readonly results: Results,
    readonly dispatch?: Dispatch,
  ) {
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
    const waits = this.ready.waitsOf(task);
    const entry = await this.entryFor(task);
    if (this.isCancelled || !entry.progress) return;
    const { crew } = this.rules;
    crew.record(crew.id, { type: "task.admitted", id: task.id, agentId: entry.started.agentId, waits });
    const run = this.dispatch?.runOf(task) ?? new TaskRun(this.rules, task, entry, entry.progress);
    this.running.set(task.id, run);
    this.settle(task, await run.run(this.inheritanceOf(task, entry)));
  }

  /** The start that an earlier run left unfinished, if it still fits the task, or else a new one. */
  private async entryFor(task: Task): Promise<Entry> {
    const { crew, ledger, workshop } = this.rules;
    const { id, cwd, verify, setup, after } = task;
    const fingerprint = fingerprintOf(task, this.spec.schema);
    const checkout = this.placement.checkoutOf(task);
    const earlier = ledger.entries.get(id);
    const isSame = earlier?.started.fingerprint === fingerprint && earlier.started.checkout === checkout;
    if (!isSame || earlier.progress) this.breaker.watch(id);
    if (earlier?.progress) {
      const worktree =
        checkout && earlier.progress.isPrepared && (await workshop.worktree(checkout, earlier.started.agentId));
      const { isQueued, isPrepared } = earlier.progress;
      const isAtHand = this.dispatch ? isQueued || !isPrepared : !isQueued && (!worktree || worktree.exists);
      if (isSame && isAtHand) return earlier;
      const why = isSame ? "Its worktree is gone, or on another machine." : "The task changed before it was finished.";
      await new TaskRun(this.rules, task, earlier, earlier.progress).abandon(why);
      if (earlier.progress) throw cannotSave(id);
    }
    const round = (earlier?.started.round ?? 0) + 1;
    const agentId = `${crew.id}.${ledger.agentCount + 1}`;
    crew.record(crew.id, {
      type: "task.started",
      id,
      fingerprint,
      round,
      agentId,
      cwd,
      checkout,
      verify,
      setup,
      after,
    });
    return ledger.entries.get(id) as Entry;
  }

  private inheritanceOf({ after = [] }: Task, { started: { checkout = "" }, followsLanded }: Entry): Inheritance {
    const { ledger, workshop } = this.rules;
    return {
      async commits() {
        const landed =
          followsLanded && (await tipOf(await workshop.repository(checkout), integrationBranch(workshop.label)));
        return [...new Set([...(landed ? [landed] : []), ...commitsBefore(after, checkout, ledger.entries)])];
      },
      answers: () =>
        after.map((id) => {
          const answer = this.results.answerOf(id) ?? "";
          const text = typeof answer === "string" ? answer : JSON.stringify(answer);
          const clipped = clipMiddle(text, Math.ceil(MAX_ANSWERS_CHARS / after.length));
          return `The task ${JSON.stringify(id)} was done before this one, and answered:\n${clipped}`;
        }),
    };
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

/** The work in one repository that a task builds on, also where a task in another repository stands in between. */
function commitsBefore(after: readonly string[], checkout: string, entries: ReadonlyMap<string, Entry>): string[] {
  const ids = new Set(after);
  const commits = [];
  for (const id of ids) {
    const entry = entries.get(id);
    if (entry?.commit && entry.started.checkout === checkout) commits.push(entry.commit);
    else for (const earlier of entry?.started.after ?? []) ids.add(earlier);
  }
  return commits;
}

const cannotSave = (id: string): Fault =>
  new Fault("git_failed", `The task ${id} has changed, and its earlier work could not be committed.`, {
    remedy: "`runtime clean` names its worktree: save what you need from it, then remove it.",
  });
