// Every deadline of a request is a timer on its thread. This one is for a thread whose timers no longer fire.
import type { Worker } from "node:worker_threads";

export const HEARTBEAT_MS = 5000;
const MAX_MISSED = 12;

export interface Heartbeat {
  aliveThreadId: number;
}

/** Ends threads that have been silent for a minute. Checks are counted, so a sleeping laptop ends none. */
export class Watchdog {
  private readonly missed = new Map<number, number>();
  private timer?: NodeJS.Timeout;

  constructor(private readonly threads: () => Worker[]) {}

  heard({ aliveThreadId }: Heartbeat): void {
    this.missed.delete(aliveThreadId);
  }

  start(): void {
    this.timer ??= setInterval(() => this.check(), HEARTBEAT_MS).unref();
  }

  stop(): void {
    clearInterval(this.timer);
    this.timer = undefined;
    this.missed.clear();
  }

  private check(): void {
    for (const thread of this.threads()) {
      const missed = (this.missed.get(thread.threadId) ?? 0) + 1;
      this.missed.set(thread.threadId, missed);
      if (missed > MAX_MISSED) void thread.terminate();
    }
  }
}
