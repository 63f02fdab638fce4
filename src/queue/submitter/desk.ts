// The submitter's side of Redis: sends jobs, and hands each report to its ticket.
import { setTimeout as sleep } from "node:timers/promises";
import { Queue } from "bullmq";
import type { Redis } from "ioredis";
import pLimit from "p-limit";
import type { TaskRules } from "../../batch/task-run.ts";
import { Fault, faultData } from "../../core/fault.ts";
import { randomId } from "../../core/ids.ts";
import { Board, type Letter } from "../board.ts";
import { another, QUEUE_NAME } from "../connection.ts";
import { type Job, type Orders, parsed, Report } from "../messages.ts";
import type { Ticket } from "./ticket.ts";

/** Of sending or taking in, each of which runs git. */
const TASKS_AT_ONCE = 8;
const JOBS_PER_AUDIT = 500;

export class Desk {
  readonly run = randomId();
  readonly board: Board;
  readonly queue: Queue<Job>;
  readonly inTurn = pLimit(TASKS_AT_ONCE);
  /** By job. */
  readonly tickets = new Map<string, Ticket>();
  readonly runs = new Set<{ passOnOrders(): void }>();
  /** Worker → how many tasks it runs at once. */
  readonly slots = new Map<string, number>();
  private readonly reader: Redis;
  private isClosed = false;

  constructor(
    readonly rules: TaskRules,
    readonly redis: Redis,
  ) {
    // The label is random, so two people's batches of one file name do not meet.
    this.board = new Board(redis, `${rules.crew.id}-${rules.workshop.label}`);
    const defaultJobOptions = { removeOnComplete: true, removeOnFail: true };
    this.queue = new Queue<Job>(QUEUE_NAME, { connection: redis, defaultJobOptions }).on("error", () => {});
    this.reader = another(redis);
  }

  issue(ticket: Ticket, job: string, head: string): void {
    this.tickets.delete(ticket.job);
    ticket.issue(job, head);
    this.tickets.set(job, ticket);
  }

  async submit(ticket: Ticket, job: Job, orders: Orders, pack?: Buffer): Promise<void> {
    const { board, queue } = this;
    const jobId = ticket.job;
    await this.rules.crew.journal.written();
    await Promise.all([pack && board.putPack(`to:${jobId}`, pack), board.want(jobId, orders)]);
    await queue.add("task", job, { jobId });
    ticket.isSent = true;
  }

  /** A job that no worker has is gone at once. One that runs is stopped, and makes a last report. */
  withdraw(ticket: Ticket): void {
    const { job } = ticket;
    ticket.isWithdrawn = true;
    for (const step of [this.board.withdraw(job), this.queue.remove(job)]) step.catch(() => {});
  }

  /** Call it once the journal has the task's end. */
  async done({ job }: Ticket, letter?: string): Promise<void> {
    this.tickets.delete(job);
    await Promise.all([this.board.forget(job), this.board.discard(letter ? [letter] : [])]);
  }

  /** Finds the jobs that Redis has lost, and stops those that no task waits for. */
  async audit(): Promise<void> {
    const { board, tickets } = this;
    const due = [...tickets].filter(([, ticket]) => ticket.isSent && !ticket.isOver && !ticket.isWithdrawn);
    for (let at = 0; at < due.length; at += JOBS_PER_AUDIT) {
      await board.audit(due.slice(at, at + JOBS_PER_AUDIT).map(([job]) => job));
    }
    await Promise.all((await board.wanted()).filter((job) => !tickets.has(job)).map((job) => board.forget(job)));
  }

  /** Until `close`. A letter is deleted only once the journal has it on disk, so a kill loses none. */
  async readMail(): Promise<void> {
    for (let after = "0"; !this.isClosed; ) {
      const letters = await this.board
        .letters(this.reader, after)
        .catch(() => sleep(1000, [] as Letter[], { ref: false }));
      if (this.isClosed || letters.length === 0) continue;
      after = letters.at(-1)?.id ?? after;
      const read = letters.filter((letter) => !this.deliver(letter)).map(({ id }) => id);
      const { journal } = this.rules.crew;
      void journal
        .synced()
        .then(() => this.board.discard(read))
        .catch(() => {});
    }
  }

  close(): void {
    this.isClosed = true;
    this.queue.close().catch(() => {});
    this.reader.disconnect();
    this.redis.disconnect();
  }

  /** True when the letter must be kept. */
  private deliver({ id, job, report: json }: Letter): boolean {
    const ticket = this.tickets.get(job);
    if (json === undefined) ticket?.settle("gone");
    if (json === undefined || !ticket) return false;
    try {
      const report = parsed(Report, JSON.parse(json), "A worker's report");
      this.slots.set(report.worker, report.slots);
      const isKept = ticket.take(id, report, report.run !== this.run);
      for (const text of report.notices) this.rules.crew.notify(text, ticket.entry.started.agentId);
      return isKept;
    } catch (error) {
      ticket.settle({ fault: Fault.from(faultData(error)) });
      return false;
    }
  }
}
