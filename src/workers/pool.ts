import type { Piscina } from "piscina";
import type { AgentHost, Briefing } from "../agent/host.ts";
import { Fault, type FaultData, messageOf } from "../core/fault.ts";
import { entryPoint } from "../core/installation.ts";
import { type Hello, type Job, type Served, serveHosts } from "./port.ts";
import { type Heartbeat, Watchdog } from "./watchdog.ts";

type Threads = Piscina<Job | undefined, FaultData | undefined>;

const IDLE_THREAD_MS = 30_000;

export interface AgentRun {
  host: AgentHost;
  briefing: Briefing;
  signal: AbortSignal;
  onThread(threadId: number): void;
}

/** Threads that start on first need and run many agents each. */
export class WorkerPool {
  private piscina?: Promise<Threads>;
  private started?: Threads;
  /** Agents wait for the empty jobs that start threads, which would otherwise count as load. */
  private warming?: Promise<unknown>;
  agentCount = 0;
  peakAgentCount = 0;
  private isRetired = false;
  private lastJobId = 0;
  private readonly jobs = new Map<number, Served>();
  private readonly watchdog = new Watchdog(() => this.started?.threads ?? []);

  constructor(readonly size: number) {}

  get threadCount(): number {
    return this.started?.threads.length ?? 0;
  }

  /** How long its present threads have been at work, divided among as many as it may have. */
  get busyMs(): number {
    const threads = this.started?.threads ?? [];
    return threads.reduce((sum, { performance }) => sum + performance.eventLoopUtilization().active, 0) / this.size;
  }

  /** Resolves once threads for that many agents are starting. A failure there shows when an agent needs the thread. */
  async warmUp(agents: number): Promise<void> {
    this.piscina ??= this.start();
    const piscina = await this.piscina;
    const length = Math.min(agents, this.size) - this.threadCount;
    if (length > 0) this.warming = Promise.allSettled(Array.from({ length }, () => piscina.run(undefined)));
  }

  /** Runs an agent's loop to its end. Rejects with `worker_lost` when its thread dies. */
  async run({ host, briefing, signal, onThread }: AgentRun): Promise<void> {
    const id = ++this.lastJobId;
    // Piscina would give a task with a signal a whole thread, and end the thread to abort it.
    let cancel: (() => void) | undefined;
    const onStart: Served["onStart"] = (threadId, sendCancel) => {
      onThread(threadId);
      cancel = sendCancel;
      signal.addEventListener("abort", cancel);
    };
    this.jobs.set(id, { host, onStart });
    this.peakAgentCount = Math.max(this.peakAgentCount, ++this.agentCount);
    this.watchdog.start();
    try {
      this.piscina ??= this.start();
      const [piscina] = await Promise.all([this.piscina, this.warming]);
      const fault = await piscina.run({ id, briefing }).catch(threadLost);
      if (fault) throw Fault.from(fault);
    } finally {
      if (cancel) signal.removeEventListener("abort", cancel);
      this.jobs.delete(id);
      if (--this.agentCount === 0) this.watchdog.stop();
      if (this.isRetired) this.retire();
    }
  }

  /** Ends the threads once their agents are done. */
  retire(): void {
    this.isRetired = true;
    if (this.agentCount > 0) return;
    void this.started?.destroy();
    this.piscina = this.started = undefined;
  }

  private async start(): Promise<Threads> {
    const { Piscina } = await import("piscina");
    const { file, execArgv } = entryPoint("worker");
    this.started = new Piscina({
      filename: file,
      execArgv,
      minThreads: 0,
      maxThreads: this.size,
      idleTimeout: IDLE_THREAD_MS,
      // No queue: a parent that waits on a thread must never keep its child off it.
      concurrentTasksPerWorker: Number.MAX_SAFE_INTEGER,
      // Piscina adds a thread only when none takes the job, and with no limit one always would.
      loadBalancer: (_job, threads) => {
        const [idlest = null] = threads.toSorted((a, b) => a.currentUsage - b.currentUsage);
        return idlest?.currentUsage === 0 || threads.length === this.size ? idlest : null;
      },
      // The default freezes an idle thread's event loop, sockets and timers included.
      atomics: "disabled",
      recordTiming: false,
      // With a limit under 2 GiB, V8 lets garbage grow to twice the live heap rather than four times.
      resourceLimits: { maxYoungGenerationSizeMb: 24, maxOldGenerationSizeMb: 2000 },
    });
    // A thread that dies with agents on it rejects each of them; one that dies idle is simply gone.
    this.started.on("error", () => {});
    this.started.on("message", (message: Hello | Heartbeat) =>
      "port" in message ? serveHosts(message, this.jobs) : this.watchdog.heard(message),
    );
    return this.started;
  }
}

function threadLost(cause: unknown): never {
  throw new Fault("worker_lost", `The agent's worker thread died: ${messageOf(cause)}.`, {
    cause,
    remedy: "Resume to try again. If it ran out of memory, lower context.maxTokens or the concurrency.",
  });
}
