const FIRST_RISE = 0.02;

/**
 * How far an estimate is trusted. It is kept for `holdPauses` times as long as the pause that finding it again would
 * cost, and for `holdRequests`. Then its rise doubles every `doublingMs`, or `doublingRequests` if those take longer.
 */
const TRUST = {
  sure: { holdPauses: 60, holdRequests: 60, doublingMs: 1000, doublingRequests: 4 },
  strong: { holdPauses: 30, holdRequests: 30, doublingMs: 400, doublingRequests: 1 },
  likely: { holdPauses: 0, holdRequests: 0, doublingMs: 1000, doublingRequests: 2 },
  doubtful: { holdPauses: 0, holdRequests: 0, doublingMs: 200, doublingRequests: 1 },
};
export type Trust = keyof typeof TRUST;
const LONGEST_HOLD_MS = 60_000;

/**
 * A guess at a limit. While it holds work back it rises, at first slowly and then ever faster, until the next refusal
 * sets it again. So a limit that was lifted, or was never there, is soon left behind.
 */
export class Estimate {
  base = Infinity;
  value = Infinity;
  private trust = TRUST.doubtful;
  private holdMs = 0;
  private holdRequests = 0;
  private doublingMs = 0;
  private doublings = 0;

  get hasRisen(): boolean {
    return this.value > this.base;
  }

  /** A limit counted over a long `periodMs` is slow to show that it was passed, so the rise is slower too. */
  set(base: number, trust: Trust, pauseMs: number, periodMs = 0): void {
    this.base = this.value = base;
    this.trust = TRUST[trust];
    this.holdMs = Math.min(this.trust.holdPauses * pauseMs, LONGEST_HOLD_MS);
    this.holdRequests = this.trust.holdRequests;
    this.doublingMs = this.trust.doublingMs * Math.max(1, periodMs / 4000);
    this.doublings = 0;
  }

  /** One more request went at this limit, `elapsedMs` after the one before. */
  press(elapsedMs: number): void {
    this.holdMs -= elapsedMs;
    this.holdRequests -= 1;
    if (this.holdMs > 0 || this.holdRequests > 0) return;
    this.doublings += Math.min(elapsedMs / this.doublingMs, 1 / this.trust.doublingRequests);
    this.value = this.base * (1 + FIRST_RISE * (2 ** this.doublings - 1));
  }
}
