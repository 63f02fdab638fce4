import { Fault } from "../core/fault.ts";
import { type AgentRun, WorkerPool } from "./pool.ts";

/** Agents that lose a thread twice are split this many ways, again at each loss, until the culprit is alone. */
const SPLIT = 4;
const MAX_LOSSES = 10;

/** Keeps agents running when threads die. A worker holds nothing that the journal lacks, so any thread can go on. */
export class Supervisor {
  private pool: WorkerPool;
  /** One-thread pools for suspects, by their path through the splits. */
  private readonly quarantine = new Map<string, WorkerPool>();
  private suspectCount = 0;

  constructor(threads: number) {
    this.pool = new WorkerPool(threads);
  }

  snapshot(): { limit: number; threads: number; agents: number } {
    return { limit: this.pool.size, threads: this.pool.threadCount, agents: this.pool.agentCount };
  }

  get busyMs(): number {
    return this.pool.busyMs;
  }

  warmUp(agents: number): Promise<void> {
    return this.pool.warmUp(agents);
  }

  /** Running agents finish where they are. */
  resize(threads: number): void {
    if (threads === this.pool.size) return;
    this.pool.retire();
    this.pool = new WorkerPool(threads);
  }

  /** `prepare` says where the agent stands, and is asked again after each loss. */
  async run(prepare: (loss?: Fault) => Promise<AgentRun>): Promise<void> {
    let loss: Fault | undefined;
    let cell = "";
    for (let losses = 0; ; losses++) {
      const agentRun = await prepare(loss);
      if (losses > 1) cell += String(this.suspectCount++ % SPLIT);
      const pool = cell ? this.poolFor(cell) : this.pool;
      try {
        return await pool.run(agentRun);
      } catch (error) {
        if (!(error instanceof Fault) || error.code !== "worker_lost") throw error;
        if ((cell && pool.peakAgentCount === 1) || losses === MAX_LOSSES) throw error;
        loss = error;
      } finally {
        if (cell && pool.agentCount === 0) {
          pool.retire();
          if (this.quarantine.get(cell) === pool) this.quarantine.delete(cell);
        }
      }
    }
  }

  close(): void {
    this.pool.retire();
  }

  private poolFor(cell: string): WorkerPool {
    const pool = this.quarantine.get(cell) ?? new WorkerPool(1);
    this.quarantine.set(cell, pool);
    return pool;
  }
}
