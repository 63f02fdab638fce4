import { paced } from "./stated-limits.ts";

/** The limits that refusals imply. */
export class LearnedLimits {
  cap = Infinity;
  perSecond = Infinity;
  dueAt = -Infinity;

  send(now: number): void {
    this.dueAt = paced(this.dueAt, now, 1000 / this.perSecond);
  }

  served(): void {
    this.cap += 1 / this.cap;
  }

  refused(inFlight: number): void {
    this.cap = Math.max(1, Math.min(this.cap, inFlight));
  }
}
