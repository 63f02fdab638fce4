// One task that a worker runs: hands it to the queue, as often as it takes, and journals how it ended.
import { relative } from "node:path";
import type { Run } from "../../batch/dispatch.ts";
import type { Entry } from "../../batch/ledger.ts";
import type { Task } from "../../batch/task.ts";
import type { Inheritance, TaskEnd } from "../../batch/task-run.ts";
import { Fault, type FaultData } from "../../core/fault.ts";
import { randomId } from "../../core/ids.ts";
import { below } from "../../core/paths.ts";
import { abortable } from "../../core/waiting.ts";
import type { Activity } from "../../orchestrator/events.ts";
import { type Code, type Ending, FORMAT, type Job, LIMITS, type Orders, tooLarge } from "../messages.ts";
import { hasCommit, pack } from "../packs.ts";
import type { Desk } from "./desk.ts";
import { endingOf, takeIn } from "./intake.ts";
import type { Shipping } from "./shipping.ts";
import type { Ticket } from "./ticket.ts";

/** How long a worker has to stop a task and hand in what it did. */
const STOP_MS = 15_000;
const MAX_CODE_RETRIES = 3;

const stopped = (end: Ending): Ending => ({ ...end, result: { ...end.result, status: "stopped" } });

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
      const end = stopped(endingOf(desk, ticket, error));
      await this.record(end);
      return end;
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
    this.desk.board.order(ticket.job, orders).catch(() => {});
  }

  private async follow(inheritance: Inheritance): Promise<Ending & { letter?: string }> {
    const { ticket, desk } = this;
    // An earlier run may have left it paused.
    if (ticket.job) this.passOnOrders();
    else await this.send(inheritance);
    for (let retries = 0; ; await this.send(inheritance)) {
      const fate = await ticket.fate.promise;
      if (fate !== "gone") {
        if ("fault" in fate) return endingOf(desk, ticket, fate.fault);
        const { letter, ending, run } = fate;
        const isRetried = ending.lacksCode && retries++ < MAX_CODE_RETRIES;
        if (isRetried) await this.shipping.sendAgain(this.code);
        const end = await takeIn(desk, ticket, this.shipping.repository, ending);
        if (!end) continue;
        // What stopped it in an earlier run, such as that run's budget, may no longer hold.
        const isStale = ending.result.status === "stopped" && run !== desk.run;
        if (!isRetried && !isStale) return { ...end, letter };
        await this.record(stopped(end));
        ticket.unfinished = end.commit ?? ticket.unfinished;
        await desk.board.discard([letter]);
      }
      if (this.stoppedBy) return endingOf(desk, ticket, this.stoppedBy);
    }
  }

  private send(inheritance: Inheritance): Promise<void> {
    const { desk, ticket, shipping, task } = this;
    const { crew } = desk.rules;
    const { repository } = shipping;
    return desk.inTurn(async () => {
      if (ticket.job) await desk.board.forget(ticket.job);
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

  private async record({ result, cause, commit }: Ending): Promise<void> {
    const { crew } = this.desk.rules;
    crew.record(crew.id, { type: "task.ended", result, cause, commit });
    await crew.journal.synced();
  }
}
