// Takes jobs from the queue, and keeps each in touch with its batch while it runs.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { type Job as QueuedJob, Worker } from "bullmq";
import type { Redis } from "ioredis";
import { haltsBatch } from "../../batch/circuit-breaker.ts";
import { worktreesFolder } from "../../batch/identity.ts";
import { Fault, messageOf } from "../../core/fault.ts";
import { randomId } from "../../core/ids.ts";
import { hashOf, maskedText, oneLine, plural } from "../../core/text.ts";
import { journalFile } from "../../journal/format.ts";
import { StoredFault } from "../../journal/records.ts";
import { INTERRUPTED } from "../../orchestrator/agent.ts";
import type { Services } from "../../orchestrator/services.ts";
import { Setup } from "../../orchestrator/setup/setup.ts";
import type { Governor } from "../../orchestrator/traffic/governor.ts";
import type { LoadedSettings } from "../../settings/load.ts";
import { claim } from "../../state/claims.ts";
import { parseAddress } from "../address.ts";
import { Board } from "../board.ts";
import { another, atMost, connect, NUDGES, PARTING_MS, QUEUE_NAME } from "../connection.ts";
import { Job, JobEnvelope, Orders, parsed, Rules } from "../messages.ts";
import { pulseKey } from "../shared-budget.ts";
import { Assignment, type Outcome, outcomeOf, type Post } from "./assignment.ts";
import { Clones } from "./clones.ts";
import { Outbox } from "./outbox.ts";

const LOOK_MS = 1000;
/** A task that has outlived this many workers is likely what kills them. */
const MAX_WORKERS_LOST = 3;

const PAUSE = `
if redis.call("PTTL", KEYS[1]) >= tonumber(ARGV[1]) then return end
redis.call("SET", KEYS[1], "", "PX", ARGV[1])
redis.call("PUBLISH", "${NUDGES}", "")`;

interface Options {
  url: string;
  leaseMs: number;
  report(text: string): void;
}

export class QueueWorker {
  private readonly name = `${hostname()}:${process.pid}`;
  private readonly slots: number;
  private readonly bull: Worker;
  private readonly listener: Redis;
  private readonly timer: NodeJS.Timeout;
  /** For each job that runs: reads its orders. */
  private readonly lookers = new Set<() => Promise<void>>();
  private readonly running = new Set<Promise<void>>();
  private looking?: "once" | "again";

  /** Throws before it takes a job if it has no model or cannot reach the queue. */
  static async start(services: Services, loaded: LoadedSettings, options: Options): Promise<QueueWorker> {
    const setup = new Setup(loaded, services, "auto");
    const { endpoint } = setup.model();
    const redis = await connect(options.url, options.report);
    const prefix = await takePlace(services);
    const git = { launcher: services.launcher, env: loaded.childEnv, owner: prefix };
    const clones = new Clones(join(services.home, "queue", prefix.slice(0, -1)), services.home, git);
    const [{ mode }, hasSandbox] = [setup, await setup.policy.hasSandbox()];
    await setup.policy.close();
    const post = { id: randomId() + randomId(), prefix, services, loaded, mode, hasSandbox, clones };
    const pauseKey = `runtime:pause:${hashOf(endpoint.baseUrl).slice(0, 16)}`;
    return new QueueWorker(post, redis, services.traffic.governorOf(endpoint), pauseKey, options);
  }

  private constructor(
    private readonly post: Post,
    private readonly redis: Redis,
    private readonly governor: Governor,
    private readonly pauseKey: string,
    private readonly options: Options,
  ) {
    const { leaseMs, report, url } = options;
    this.slots = post.loaded.settings.concurrency.tasks;
    governor.onPause = (ms) => void redis.eval(PAUSE, 1, pauseKey, Math.ceil(ms)).catch(() => {});
    this.listener = another(redis).on("message", () => void this.look());
    this.listener.subscribe(NUDGES).catch(() => {});
    this.timer = setInterval(() => void this.look(), Math.min(LOOK_MS, leaseMs / 4));
    void this.look();
    this.bull = new Worker(QUEUE_NAME, (job) => this.track(job), {
      connection: redis,
      concurrency: this.slots,
      lockDuration: leaseMs,
      stalledInterval: leaseMs / 4,
      // A job that BullMQ failed would reach no submitter, so `carryOut` does the counting.
      maxStalledCount: Number.MAX_SAFE_INTEGER,
      runRetryDelay: LOOK_MS,
    });
    this.bull.on(
      "error",
      (error) => redis.status === "ready" && report(`The queue says: ${oneLine(error.message, 300)}`),
    );
    this.bull.on("failed", (job, error) => report(`Dropped the job ${job?.id}: ${oneLine(error.message, 300)}`));
    const where = `${parseAddress(url).shown}, ${this.slots} at a time, in ${post.mode} mode`;
    report(`Worker ${this.name} takes tasks from ${where}.`);
    if (!post.hasSandbox && post.mode !== "bypass")
      report("There is no sandbox here: tasks with a setup or a check will fail.");
  }

  /** Takes no more jobs, and resolves once those that run have reported. */
  async drain(): Promise<void> {
    const closed = this.bull.close();
    this.options.report(
      `Finishing ${plural(this.running.size, "task")}. A second signal leaves them to other workers.`,
    );
    do {
      await Promise.allSettled(this.running);
      await atMost(PARTING_MS, closed);
    } while (this.running.size > 0);
    clearInterval(this.timer);
    this.listener.disconnect();
    this.redis.disconnect();
  }

  /** Says that it lives, and reads the provider's pause and each job's orders. */
  private async look(): Promise<void> {
    const isUnderWay = this.looking !== undefined;
    this.looking = isUnderWay ? "again" : "once";
    if (isUnderWay) return;
    await Promise.allSettled([
      this.redis.set(pulseKey(this.post.id), "", "PX", this.options.leaseMs),
      this.redis.pttl(this.pauseKey).then((ms) => this.governor.pause(ms)),
      ...[...this.lookers].map((look) => look()),
    ]);
    const isStale = (this.looking as string) === "again";
    this.looking = undefined;
    if (isStale) void this.look();
  }

  private track(job: QueuedJob): Promise<void> {
    const running = this.take(job).finally(() => this.running.delete(running));
    this.running.add(running);
    return running;
  }

  private async take({ id = "", data, stalledCounter }: QueuedJob): Promise<void> {
    const board = new Board(this.redis, parsed(JobEnvelope, data, "It").board);
    const begun = await board.begin(id);
    if (!begun) return;
    const [lease, earlier, rulesJson, halt] = begun;
    const rulesData: { run?: unknown } = JSON.parse(rulesJson);
    const sender = { lease, run: String(rulesData.run), worker: this.name, slots: this.slots };
    let assignment: Assignment | undefined;
    const outbox = new Outbox(board, id, sender, (fault) => assignment?.stop(fault));
    const look = async (): Promise<void> => {
      const [holder, own, batch] = await board.look(id);
      if (Number(holder) !== lease || !own) assignment?.stop(INTERRUPTED);
      else if (batch) assignment?.follow(Orders.parse(JSON.parse(own)), Orders.parse(JSON.parse(batch)));
    };
    let taskId = id;
    let outcome: Outcome;
    try {
      const job = parsed(Job, data, "The job");
      taskId = job.task.id;
      if (halt) throw Fault.from(StoredFault.parse(JSON.parse(halt)));
      if (stalledCounter >= MAX_WORKERS_LOST) throw lostTooOften();
      // The submitter's transcript has gone past that point with the worker that died.
      if (earlier) job.unfinished = undefined;
      outbox.goesOn = job.unfinished !== undefined;
      assignment = new Assignment(this.post, board, id, job, parsed(Rules, rulesData, "The batch's rules"), outbox);
      this.lookers.add(look);
      await look();
      outcome = await assignment.carryOut();
      // Keys differ from worker to worker.
      if (outcome.fault?.code.startsWith("model_")) outcome.fault.message += ` (On the worker ${this.name}.)`;
    } catch (error) {
      outcome = outcomeOf(taskId, error);
    } finally {
      this.lookers.delete(look);
    }
    await this.handIn(outcome, board, outbox, sender.run, taskId);
  }

  private async handIn(
    { pack, ...outcome }: Outcome,
    board: Board,
    outbox: Outbox,
    run: string,
    taskId: string,
  ): Promise<void> {
    const ending: Outcome = JSON.parse(maskedText(JSON.stringify(outcome), this.post.loaded.secrets));
    const { result } = ending;
    if (result.keptWorktree) result.keptWorktree = `${hostname()}:${result.keptWorktree}`;
    // So that the tasks still queued do not each find out, even while the submitter is away.
    if (ending.fault && haltsBatch(ending.fault)) await board.halt(run, ending.fault);
    const counts = await outbox.close(ending, pack).catch((error) => {
      const refusal = new Fault("queue_failed", `The queue refused its result: ${messageOf(error)}`, {
        remedy: "Check Redis.",
      });
      return outbox.close(outcomeOf(taskId, refusal));
    });
    const status = counts
      ? [result.status, result.error && oneLine(result.error, 200)]
      : ["no longer wanted from this worker"];
    this.options.report([oneLine(taskId, 100), ...status].filter(Boolean).join(": "));
  }
}

const lostTooOften = (): Fault =>
  new Fault("worker_lost", `${MAX_WORKERS_LOST} workers were lost while they ran it.`, {
    remedy: "See whether it exhausts their memory or disk.",
  });

/** Claims the lowest free number among this state folder's workers, and clears away what its last holder left. */
async function takePlace({ home, presence }: Services): Promise<string> {
  let number = 1;
  while (!("release" in (await claim(home, `worker${number}`, presence)))) number++;
  const prefix = `worker${number}-`;
  const journals = dirname(journalFile(home, prefix));
  for (const name of existsSync(journals) ? readdirSync(journals) : []) {
    if (!name.startsWith(prefix)) continue;
    rmSync(join(worktreesFolder(home), name.replace(".jsonl", "-1")), { recursive: true, force: true });
    rmSync(join(journals, name));
  }
  return prefix;
}
