import type { Activity } from "./events.ts";

export interface Timing {
  durationMs: number;
  waits?: Record<string, number>;
}

/** Times one request or call: each wait by its cause, then the work. It also tells views what the agent is doing. */
export class Stopwatch {
  private waits?: Record<string, number>;
  private current?: Activity;

  constructor(
    private readonly onActivity: (activity: Activity) => void,
    private readonly callId?: string,
  ) {}

  waitFor(cause: string): void {
    this.begin("wait", cause);
  }

  begin(kind: Activity["kind"], detail: string): void {
    const since = Date.now();
    this.closeWait(since);
    this.current = { kind, detail, callId: this.callId, since };
    this.onActivity(this.current);
  }

  stop(): Timing {
    const now = Date.now();
    this.closeWait(now);
    return { durationMs: this.current ? now - this.current.since : 0, waits: this.waits };
  }

  private closeWait(now: number): void {
    if (this.current?.kind !== "wait") return;
    const { detail, since } = this.current;
    this.waits = { ...this.waits, [detail]: (this.waits?.[detail] ?? 0) + now - since };
    this.current = undefined;
  }
}
