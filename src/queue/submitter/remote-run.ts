// One task that a worker runs: hands it to the queue, and makes what comes back the task's own branch and result.
import { relative } from "node:path";
import type { Run } from "../../batch/dispatch.ts";
import type { Entry } from "../../batch/ledger.ts";
import { bareResult, isSuccess, remarkOnChanges } from "../../batch/result.ts";
import type { Task } from "../../batch/task.ts";
import { endingFor, type Inheritance, type TaskEnd } from "../../batch/task-run.ts";
import { Fault, type FaultData } from "../../core/fault.ts";
import { randomId } from "../../core/ids.ts";
import { below } from "../../core/paths.ts";
import { NO_USAGE } from "../../core/usage.ts";
import { abortable } from "../../core/waiting.ts";
import type { Activity } from "../../orchestrator/events.ts";
import { type Code, type Ending, FORMAT, type Job, LIMITS, type Orders, tooLarge } from "../messages.ts";
import { hasCommit, pack, unpack } from "../packs.ts";
import type { Desk } from "./desk.ts";
import type { Shipping } from "./shipping.ts";
import type { Ticket } from "./ticket.ts";

/** How long a worker has to stop a task and hand in what it did. */
const STOP_MS = 15_000;
const MAX_CODE_RETRIES = 3;

export class RemoteRun implements Run {
  readonly agent = undefined;
  private readonly messages: string[] = [];
  private readonly deadline = new AbortController();
  private ordersSent?: string;
  private stoppedBy?: Fault;
  private timer?: NodeJS.Timeout;
  /** As its latest job names it. */
  private code?: Promise<Code>;

  constructor(
    private readonly desk: Desk,
    readonly task: Task,
    private readonly ticket: Ticket,
    private readonly shipping: Shipping,
  ) {}

  get entry(): Entry {
    return this.ticket.entry;
  }

  get isQueued(): boolean {
    return this.ticket.lease === undefined;
  }

  get activity(): Activity | undefined {
    return this.isQueued ? undefined : { kind: "setup", detail: this.ticket.doing, since: this.ticket.lease ?? 0 };
  }

  async run(inheritance: Inheritance): Promise<TaskEnd> {
    const { desk, ticket } = this;
    desk.runs.add(this);
    try {
      const { letter, ...end } = await abortable(this.follow(inheritance), this.deadline.signal);
      await this.record(end);
      await abortable(desk.done(ticket, letter), this.deadline.signal).catch(() => {});
      return end;
    } catch (error) {
      // The job and its letters stay in Redis, for the next run.
      const end = this.endingOf(error);
      await this.record({ ...end, result: { ...end.result, status: "stopped" } });
      return { ...end, result: { ...end.result, status: "stopped" } };
    } finally {
      desk.runs.delete(this);
      clearTimeout(this.timer);
    }
  }

  stop(reason: FaultData): void {
    if (this.stoppedBy) return;
    const fault = Fault.from(reason);
    this.stoppedBy = fault;
    this.timer = setTimeout(() => this.deadline.abort(fault), STOP_MS);
    if (this.ticket.isSent) this.desk.withdraw(this.ticket);
  }

  steer(text: string): boolean {
    if (this.ticket.isOver) return false;
    this.messages.push(text);
    this.passOnOrders();
    return true;
  }

  /** The worker reads the batch's corrections for itself. */
  catchUp(): void {}

  private get orders(): Orders {
    return { isPaused: this.desk.rules.crew.pauses.has(this.entry.started.agentId), messages: this.messages };
  }

  passOnOrders(): void {
    const { orders, ticket } = this;
    if (!ticket.job || JSON.stringify(orders) === this.ordersSent) return;
    this.ordersSent = JSON.stringify(orders);
    this.desk.board.order(ticket.job.id, orders).catch(() => {});
  }

  private async follow(inheritance: Inheritance): Promise<Ending & { letter?: string }> {
    const { ticket, desk } = this;
    // An earlier run may have left it paused.
    if (ticket.job) this.passOnOrders();
    else await this.send(inheritance);
    for (let retries = 0; ; await this.send(inheritance)) {
      const fate = await ticket.fate.promise;
      if (fate !== "gone") {
        if ("fault" in fate) return this.endingOf(fate.fault);
        const { letter, report } = fate;
        const { lacksCode, result } = report.ending as Ending;
        const isRetried = lacksCode && retries++ < MAX_CODE_RETRIES;
        if (isRetried) await this.shipping.sendAgain(this.code);
        const end = await this.receive(report.ending as Ending);
        if (!end) continue;
        // What stopped it in an earlier run, such as that run's budget, may no longer hold.
        const isStale = result.status === "stopped" && report.run !== desk.run;
        if (!isRetried && !isStale) return { ...end, letter };
        await this.record({ ...end, result: { ...end.result, status: "stopped" } });
        ticket.unfinished = end.commit ?? ticket.unfinished;
        await desk.board.discard([letter]);
      }
      if (this.stoppedBy) return this.endingOf(this.stoppedBy);
    }
  }

  private send(inheritance: Inheritance): Promise<void> {
    const { desk, ticket, shipping, task } = this;
    const { crew } = desk.rules;
    const { repository } = shipping;
    return desk.inTurn(async () => {
      if (ticket.job) await desk.board.forget(ticket.job.id);
      desk.issue(ticket, `j${randomId()}${randomId()}`, repository.head);
      if (this.stoppedBy) return ticket.settle("gone");
      this.code = shipping.ready();
      const [code, commits] = await Promise.all([this.code, inheritance.commits()]);
      const { unfinished: commit, lines } = ticket;
      const unfinished = commit && (await hasCommit(repository, commit)) ? { commit, lines } : undefined;
      const wanted = { commits: unfinished ? [...commits, unfinished.commit] : commits, known: [code.head] };
      const bytes =
        wanted.commits.length > 0 && (await pack(repository, crew.services.home, { ...wanted, maxBytes: LIMITS.code }));
      if (bytes === undefined) {
        return ticket.settle({
          fault: tooLarge("The work that it comes after", LIMITS.code, "Land and push that work first."),
        });
      }
      const { id, prompt, verify, setup, model } = task;
      const job: Job = {
        ...{ format: FORMAT, board: desk.board.name, code, commits, unfinished },
        task: { id, prompt, verify, setup, model, cwd: relative(repository.checkout, task.cwd) },
        project: below(repository.checkout, crew.project) ?? "",
        answers: inheritance.answers(),
      };
      this.ordersSent = JSON.stringify(this.orders);
      await desk.submit(ticket, job, this.orders, bytes || undefined);
      if (this.stoppedBy) desk.withdraw(ticket);
    });
  }

  /** Takes in the worker's commit. Of its result, only what git and the journal cannot say is believed. */
  private async receive({ result: told, commit, cause, fault }: Ending): Promise<Ending | undefined> {
    const { desk, ticket, entry } = this;
    const { crew, workshop } = desk.rules;
    const { repository } = this.shipping;
    const { status, answer, error, attempts, denials, keptWorktree, durationMs } = told;
    const result = {
      ...this.resultOf(status === "skipped" ? "failed" : status, error),
      answer,
      attempts,
      denials,
      keptWorktree,
    };
    result.durationMs += durationMs;
    // A later run finds a success by its agent.
    if (isSuccess(status)) result.sessionId = entry.started.agentId;
    const { base } = entry;
    if (commit === undefined || base === undefined) return { result, cause, fault };
    const bytes = await desk.board.pack(`from:${ticket.job?.id}`);
    return desk.inTurn(async () => {
      try {
        if (bytes) await unpack(repository, crew.services.home, bytes, "work");
        // From any other base, the diff that a reviewer is shown could hide part of the change.
        const isBaseSound = base === ticket.job?.head || entry.started.after?.length || entry.followsLanded;
        const isWhole = await hasCommit(repository, commit);
        if (!isWhole && !bytes) return undefined;
        if (!isWhole)
          throw new Fault("queue_failed", "The worker's pack lacks its commit.", { remedy: "Check that worker." });
        if (status === "stopped") return { result, cause, fault, commit };
        Object.assign(
          result,
          await workshop.branch(repository, entry.started, isBaseSound ? base : (ticket.job?.head ?? base), commit),
        );
      } catch (error) {
        return this.endingOf(error);
      }
      remarkOnChanges(result, !keptWorktree);
      return { result, cause, fault, commit };
    });
  }

  private resultOf(status: Ending["result"]["status"], error: string | null): Ending["result"] {
    const { started, progress } = this.entry;
    const state = this.desk.rules.crew.history.agents.get(started.agentId);
    return {
      ...bareResult(started.id, status, error),
      usage: state?.usage ?? NO_USAGE,
      durationMs: progress?.durationMs ?? 0,
      sessionId: state ? started.agentId : null,
    };
  }

  private endingOf(error: unknown): Ending {
    const { status, error: text, cause, fault } = endingFor(error);
    return { result: this.resultOf(status, text), cause, fault };
  }

  private async record({ result, cause, commit }: Ending): Promise<void> {
    const { crew } = this.desk.rules;
    crew.record(crew.id, { type: "task.ended", result, cause, commit });
    await crew.journal.synced();
  }
}
