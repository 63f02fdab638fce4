import { Estimate, type Trust } from "./estimate.ts";

/** Rates are counted over a second, a minute, or something between. */
const LEAST_PERIOD_MS = 1000;
const LONGEST_PERIOD_MS = 60_000;
/** Pauses that follow each other for longer than this are one wait for a long window, not repeated bad luck. */
const LONG_WAIT_MS = 4000;
const PERIOD_MEMORY_MS = 30 * 60_000;
/** What was served longer ago than this many periods says nothing about a refusal. */
const STALE_PERIODS = 4;
/** The pace keeps to this share of what was served, since requests do not arrive as evenly as they are sent. */
const MARGIN = 0.97;
/** Fewer requests than this give only a rough rate, which gets a wider margin. */
const FEW = 10;
const ROUGH_MARGIN = 0.9;
/** Requests a second after an outage, which teaches nothing. It only spreads the retries. */
const RESTART_RATE = 4;

interface Served {
  at: number;
  tokens: number;
}

export interface RateEvidence {
  /** When the first refused request went. */
  refusedAt: number;
  /** The time since the same moment of the pause before. */
  sinceLastMs: number;
  refusals: number;
  isAboutTokens: boolean;
  pauseMs: number;
  /** All that is remembered of what was served, oldest first, and the part of it since the last pause. */
  served: Served[];
  servedLately: Served[];
}

/** The rate that a provider allows, as its refusals imply. */
export class LearnedRate {
  /** A second, in `unit`. */
  readonly estimate = new Estimate();
  unit: "requests" | "tokens" = "requests";
  /** The time over which the provider counts: the longest that it has lately made everyone wait. */
  private period = { ms: LEAST_PERIOD_MS, at: -Infinity };
  private refusingSince: number | undefined;
  private last: { measured: number; served: number } | undefined;
  /** Refusals in a row that came although the rate had not risen. */
  private misses = 0;

  costOf(requests: Served[]): number {
    return this.unit === "tokens"
      ? requests.reduce((sum, { tokens }) => sum + Math.max(1, tokens), 0)
      : requests.length;
  }

  learn(evidence: RateEvidence): void {
    const { refusedAt, pauseMs, served, servedLately } = evidence;
    if (servedLately.length > 0 || this.refusingSince === undefined) this.refusingSince = refusedAt;
    const waitedMs = refusedAt + pauseMs - this.refusingSince;
    if (waitedMs > this.period.ms || refusedAt - this.period.at > PERIOD_MEMORY_MS) {
      const ms = waitedMs > LONG_WAIT_MS ? Math.min(waitedMs, LONGEST_PERIOD_MS) : Math.max(pauseMs, LEAST_PERIOD_MS);
      this.period = { ms, at: refusedAt };
    }
    const { ms: periodMs } = this.period;
    if (servedLately.some(({ at }) => at > refusedAt - STALE_PERIODS * periodMs)) {
      this.estimate.set(...this.revise(evidence), pauseMs, periodMs);
    } else if (waitedMs > LONG_WAIT_MS && this.inPeriod(served, this.refusingSince).length >= FEW) {
      // The refusals go on, so the provider counts over a longer period than it seemed to.
      this.estimate.set(this.measure(served, this.refusingSince), "likely", pauseMs, periodMs);
    } else if (this.estimate.value === Infinity) this.estimate.set(RESTART_RATE, "doubtful", pauseMs);
  }

  private revise(evidence: RateEvidence): [number, Trust] {
    const { refusedAt, sinceLastMs, refusals, isAboutTokens, pauseMs, served, servedLately } = evidence;
    const unit = isAboutTokens ? "tokens" : "requests";
    const last = unit === this.unit ? this.last : undefined;
    this.unit = unit;
    const measured = this.measure(served, refusedAt);
    this.last = { measured, served: servedLately.length };
    const { base, hasRisen } = this.estimate;
    this.misses = last && !hasRisen ? this.misses + 1 : 0;
    if (!last) return this.firstGuess(measured, evidence);

    const lowered = Math.min(measured, hasRisen ? Infinity : base * MARGIN);
    // Refusal upon refusal: between two of them, pause included, the provider served all that it would.
    const isSoon = sinceLastMs <= STALE_PERIODS * this.period.ms;
    if (isSoon && servedLately.length + last.served < FEW && this.period.ms < pauseMs + LONG_WAIT_MS) {
      return [Math.min(lowered, (1000 * this.costOf(servedLately)) / sinceLastMs), "sure"];
    }
    // Refusals that come now and then, however much the rate is lowered, are not about the rate.
    if (this.misses > 2 && servedLately.length >= FEW && !isSoon) return [2 * base, "doubtful"];
    // A measure is a little off now and then, so one that is near the rate in force only confirms or trims it.
    if (measured > 0.75 * base && measured < 1.15 * base) {
      if (hasRisen && measured >= base) return [base, "sure"];
      return [base * (measured < 0.9 * base || this.misses > 1 ? 0.92 : 0.98), "sure"];
    }
    if (measured < base && Math.abs(measured - last.measured) <= measured / 4) return [lowered, "likely"];
    // One refusal that agrees with nothing may be chance. A limit that really fell shows again at once.
    return refusals === 1 ? [Math.max(lowered, base), "doubtful"] : [lowered, "likely"];
  }

  private firstGuess(
    measured: number,
    { refusedAt, sinceLastMs, refusals, served, servedLately }: RateEvidence,
  ): [number, Trust] {
    if (this.unit === "requests" && this.inPeriod(served, refusedAt).length < FEW) {
      return [Math.max(measured, RESTART_RATE), "doubtful"];
    }
    if (sinceLastMs > LONG_WAIT_MS) return [measured, refusals > 2 ? "likely" : "doubtful"];
    // A burst that straddles two fixed windows is served twice over. The burst before it is a second opinion.
    const earlier = this.inPeriod(served.slice(0, -servedLately.length), refusedAt - sinceLastMs);
    const before = earlier.length < FEW ? Infinity : this.measure(earlier, refusedAt - sinceLastMs);
    return [Math.min(measured, before), "likely"];
  }

  private inPeriod(served: Served[], refusedAt: number): Served[] {
    return served.filter(({ at }) => at > refusedAt - this.period.ms);
  }

  /** What was served in the period before a refusal, less a margin. */
  private measure(served: Served[], refusedAt: number): number {
    const recent = this.inPeriod(served, refusedAt);
    const perSecond = (1000 * this.costOf(recent)) / this.period.ms;
    if (recent.length >= FEW) return MARGIN * perSecond;
    // A count of 3 a second may stand for 3.9, and a count of 0 for anything: reach back to one more request.
    const older = served.at(-recent.length - 1);
    const reaching = older ? (1000 * this.costOf([older, ...recent])) / (refusedAt - older.at) : 0;
    return ROUGH_MARGIN * Math.max(perSecond, reaching);
  }
}
