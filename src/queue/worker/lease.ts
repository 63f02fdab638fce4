// One start of a job on a worker: from taking it, through its batch's orders, to handing in its result.
import { hostname } from "node:os";
import type { Job as QueuedJob } from "bullmq";
import type { Redis } from "ioredis";
import { haltsBatch } from "../../batch/circuit-breaker.ts";
import { Fault, messageOf } from "../../core/fault.ts";
import { maskedText, oneLine } from "../../core/text.ts";
import { StoredFault } from "../../journal/records.ts";
import { INTERRUPTED } from "../../orchestrator/agent.ts";
import { type Begun, Board } from "../board.ts";
import { type Ending, Job, JobEnvelope, Orders, parsed, Rules } from "../messages.ts";
import { Assignment, type Outcome, outcomeOf } from "./assignment.ts";
import { Outbox } from "./outbox.ts";
import type { Post } from "./post.ts";

/** A task that has outlived this many workers is likely what kills them. */
const MAX_WORKERS_LOST = 3;

export class Lease {
  private readonly outbox: Outbox;
  private assignment?: Assignment;
  /** The job's id, until the job has been read. */
  private taskId: string;

  /** None when the job is no longer wanted. */
  static async take(post: Post, redis: Redis, { id = "", data }: QueuedJob): Promise<Lease | undefined> {
    const board = new Board(redis, parsed(JobEnvelope, data, "It").board);
    const begun = await board.begin(id);
    return begun && new Lease(post, board, id, begun);
  }

  private constructor(
    private readonly post: Post,
    private readonly board: Board,
    private readonly jobId: string,
    private readonly begun: Begun,
  ) {
    const sender = { lease: begun.lease, run: begun.rules.run, worker: post.name, slots: post.slots };
    this.outbox = new Outbox(board, jobId, sender, (fault) => this.assignment?.stop(fault));
    this.taskId = jobId;
  }

  async fulfil(queued: QueuedJob): Promise<void> {
    const outcome = await this.carryOut(queued).catch((error) => outcomeOf(this.taskId, error));
    this.assignment = undefined;
    await this.handIn(outcome);
  }

  /** Stops the task if its job is withdrawn or has passed to another worker. */
  async readOrders(): Promise<void> {
    const [holder, own, batch] = await this.board.look(this.jobId);
    if (Number(holder) !== this.begun.lease || !own) this.assignment?.stop(INTERRUPTED);
    else if (batch) this.assignment?.follow(Orders.parse(JSON.parse(own)), Orders.parse(JSON.parse(batch)));
  }

  private async carryOut({ data, stalledCounter }: QueuedJob): Promise<Outcome> {
    const { post, board, jobId, outbox, begun } = this;
    const job = parsed(Job, data, "The job");
    this.taskId = job.task.id;
    if (begun.halt) throw Fault.from(StoredFault.parse(JSON.parse(begun.halt)));
    if (stalledCounter >= MAX_WORKERS_LOST) {
      throw new Fault("worker_lost", `${MAX_WORKERS_LOST} workers were lost while they ran it.`, {
        remedy: "See whether it exhausts their memory or disk.",
      });
    }
    // The submitter's transcript has gone past that point with the worker that died.
    if (begun.isAgain) job.unfinished = undefined;
    outbox.goesOn = job.unfinished !== undefined;
    this.assignment = new Assignment(post, board, jobId, job, parsed(Rules, begun.rules, "The batch's rules"), outbox);
    await this.readOrders();
    const outcome = await this.assignment.carryOut();
    // Keys differ from worker to worker.
    if (outcome.fault?.code.startsWith("model_")) outcome.fault.message += ` (On the worker ${post.name}.)`;
    return outcome;
  }

  private async handIn({ pack, ...outcome }: Outcome): Promise<void> {
    const { post, outbox, taskId } = this;
    const ending: Ending = JSON.parse(maskedText(JSON.stringify(outcome), post.loaded.secrets));
    const { result, fault } = ending;
    if (result.keptWorktree) result.keptWorktree = `${hostname()}:${result.keptWorktree}`;
    // So that the tasks still queued do not each find out, even while the submitter is away.
    if (fault && haltsBatch(fault)) await this.board.halt(this.begun.rules.run, fault);
    const counts = await outbox.close(ending, pack).catch((error) => {
      const message = `The queue refused its result: ${messageOf(error)}`;
      return outbox.close(outcomeOf(taskId, new Fault("queue_failed", message, { remedy: "Check Redis." })));
    });
    const status = [result.status, result.error && oneLine(result.error, 200)].filter(Boolean).join(": ");
    post.report(`${oneLine(taskId, 100)}: ${counts ? status : "no longer wanted from this worker"}`);
  }
}
