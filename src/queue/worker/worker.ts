// Takes jobs from the queue, and keeps each in touch with its batch while it runs.
import { type Job as QueuedJob, Worker } from "bullmq";
import type { Redis } from "ioredis";
import pLimit from "p-limit";
import { oneLine, plural } from "../../core/text.ts";
import type { Services } from "../../orchestrator/services.ts";
import { Setup } from "../../orchestrator/setup/setup.ts";
import type { LoadedSettings } from "../../settings/load.ts";
import { parseAddress } from "../address.ts";
import { another, atMost, connect, NUDGES, PARTING_MS, QUEUE_NAME } from "../connection.ts";
import { pulseKey } from "../shared-budget.ts";
import { sharePauses } from "../shared-pause.ts";
import { Lease } from "./lease.ts";
import { type Post, takePost } from "./post.ts";

const LOOK_MS = 1000;

interface Options {
  url: string;
  leaseMs: number;
  report(text: string): void;
}

export class QueueWorker {
  private readonly bull: Worker;
  private readonly listener: Redis;
  private readonly timer: NodeJS.Timeout;
  private readonly leases = new Set<Lease>();
  private readonly running = new Set<Promise<void>>();
  private readonly looks = pLimit(1);

  /** Throws before it takes a job if it has no model or cannot reach the queue. */
  static async start(services: Services, loaded: LoadedSettings, options: Options): Promise<QueueWorker> {
    const { url, leaseMs, report } = options;
    const setup = new Setup(loaded, services, "auto");
    const { endpoint } = setup.model();
    const redis = await connect(url, loaded.context, report);
    const post = await takePost(services, setup, report);
    const readPause = sharePauses(redis, services.traffic.governorOf(endpoint), endpoint.baseUrl);
    const worker = new QueueWorker(post, redis, readPause, leaseMs);
    const { shown } = parseAddress(url);
    report(`Worker ${post.name} takes tasks from ${shown}, ${post.slots} at a time, in ${post.mode} mode.`);
    if (!post.runsCommands) report("There is no sandbox here: tasks with a setup or a check will fail.");
    return worker;
  }

  private constructor(
    private readonly post: Post,
    private readonly redis: Redis,
    private readonly readPause: () => Promise<void>,
    private readonly leaseMs: number,
  ) {
    this.listener = another(redis).on("message", () => this.look());
    this.listener.subscribe(NUDGES).catch(() => {});
    this.timer = setInterval(() => this.look(), Math.min(LOOK_MS, leaseMs / 4));
    this.look();
    this.bull = new Worker(QUEUE_NAME, (job) => this.track(job), {
      connection: redis,
      concurrency: post.slots,
      lockDuration: leaseMs,
      stalledInterval: leaseMs / 4,
      // A job that BullMQ failed would reach no submitter, so its lease does the counting.
      maxStalledCount: Number.MAX_SAFE_INTEGER,
      runRetryDelay: LOOK_MS,
    });
    this.bull.on("error", ({ message }) => {
      if (redis.status === "ready") post.report(`The queue says: ${oneLine(message, 300)}`);
    });
    this.bull.on("failed", (job, { message }) => post.report(`Dropped the job ${job?.id}: ${oneLine(message, 300)}`));
  }

  /** Takes no more jobs, and resolves once those that run have reported. */
  async drain(): Promise<void> {
    const closed = this.bull.close();
    this.post.report(`Finishing ${plural(this.running.size, "task")}. A second signal leaves them to other workers.`);
    // BullMQ waits for them too, but for ever if Redis is down.
    do {
      await Promise.allSettled(this.running);
      await atMost(PARTING_MS, closed);
    } while (this.running.size > 0);
    clearInterval(this.timer);
    this.listener.disconnect();
    this.redis.disconnect();
  }

  /** Says that it lives, and reads the provider's pause and each job's orders. At most one look waits for another. */
  private look(): void {
    if (this.looks.pendingCount > 0) return;
    void this.looks(() =>
      Promise.allSettled([
        this.redis.set(pulseKey(this.post.id), "", "PX", this.leaseMs),
        this.readPause(),
        ...[...this.leases].map((lease) => lease.readOrders()),
      ]),
    );
  }

  private track(job: QueuedJob): Promise<void> {
    const running = this.take(job).finally(() => this.running.delete(running));
    this.running.add(running);
    return running;
  }

  private async take(job: QueuedJob): Promise<void> {
    const lease = await Lease.take(this.post, this.redis, job);
    if (!lease) return;
    this.leases.add(lease);
    await lease.fulfil(job).finally(() => this.leases.delete(lease));
  }
}
