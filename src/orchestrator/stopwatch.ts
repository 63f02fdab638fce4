import type { EventOf } from "../journal/records.ts";
import type { Activity } from "./events.ts";

export interface Timing {
  durationMs: number;
  waits?: Record<string, number>;
}

/** Times one request or call: each wait by its cause, and the work. It also tells views what the agent is doing. */
export class Stopwatch {
  private timing: Timing = { durationMs: 0 };
  private current?: Activity;
  private work?: Activity;

  /** `onActivity` is given nothing when it stops. */
  constructor(
    private readonly onActivity: (activity?: Activity) => void,
    private readonly callId?: string,
  ) {}

  waitFor(cause: string): void {
    this.begin("wait", cause);
  }

  begin(kind: Activity["kind"], detail: string): void {
    const since = Date.now();
    this.close(since);
    this.current = { kind, detail, callId: this.callId, since, waits: this.timing.waits };
    if (kind !== "wait") this.work = this.current;
    this.onActivity(this.current);
  }

  /** After a wait in the middle of some work, goes back to that work. */
  goOn(): void {
    if (this.work && this.current !== this.work) this.begin(this.work.kind, this.work.detail);
  }

  /** Gives the time since it last stopped. */
  stop(): Timing {
    this.close(Date.now());
    const { timing } = this;
    this.timing = { durationMs: 0 };
    this.onActivity();
    return timing;
  }

  /** Stops it for work that will have no record of its own. Gives nothing if it was not running. */
  giveUp(): EventOf<"time.spent"> | undefined {
    return this.current && { type: "time.spent", kind: this.work?.kind ?? "wait", ...this.stop() };
  }

  private close(now: number): void {
    if (!this.current) return;
    const { kind, detail, since } = this.current;
    const { timing } = this;
    if (kind === "wait") timing.waits = { ...timing.waits, [detail]: (timing.waits?.[detail] ?? 0) + now - since };
    else timing.durationMs += now - since;
    this.current = undefined;
  }
}
