import { MAX_TIMER_MS } from "../core/waiting.ts";

/** A deadline that runs only while an agent or its subagents work, not while they wait for people, providers or slots. */
export class WorkClock {
  private running = 0;
  private startedAt = 0;
  private timer?: NodeJS.Timeout;

  constructor(
    private remainingMs: number,
    private readonly onExpired: () => void,
    private readonly parent?: WorkClock,
  ) {}

  async during<T>(work: () => Promise<T>): Promise<T> {
    this.start();
    try {
      return await work();
    } finally {
      this.stop();
    }
  }

  private start(): void {
    this.parent?.start();
    if (this.running++ > 0) return;
    this.startedAt = performance.now();
    if (this.remainingMs < MAX_TIMER_MS) this.timer = setTimeout(this.onExpired, Math.max(1, this.remainingMs));
  }

  private stop(): void {
    this.parent?.stop();
    if (--this.running > 0) return;
    clearTimeout(this.timer);
    this.remainingMs -= performance.now() - this.startedAt;
  }
}
