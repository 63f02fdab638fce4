import { Estimate } from "./estimate.ts";
import { LearnedRate } from "./learned-rate.ts";
import { paced } from "./stated-limits.ts";

/** Enough history for a minute at 60 requests a second. */
const LOG_LENGTH = 4096;
/** Requests that go this soon after a pause go together, before any can have ended. */
const FILLING_MS = 10;
/** Providers name the limit that was hit: "tokens per min (TPM)", "input tokens per minute". */
const NAMES_TOKENS = /\b(tokens|[IO]?TPM)\b/i;

/** One request, as evidence. */
export interface Sent {
  at: number;
  tokens: number;
  /** Requests in flight as it went, itself included. */
  level: number;
  /** The learned rate, and nothing else, held it back. */
  wasPaced: boolean;
  isRefused: boolean;
}

/** The refusals of requests that were in flight together. They teach one lesson. */
interface Pushback {
  first: Sent;
  /** The longest wait that one of them set. */
  pauseMs: number;
  /** How many requests the provider had in hand when it refused. */
  held: number;
  refusals: number;
  isAboutTokens: boolean;
}

/**
 * The limits that refusals imply: a cap on requests in flight, a rate, or both. There are none until the first refusal.
 * A refusal seldom says which was hit, so each that fits the evidence is lowered, and the wrong one rises again.
 */
export class LearnedLimits {
  private readonly capEstimate = new Estimate();
  private rate = new LearnedRate();
  private log: Sent[] = [];
  private pushback: Pushback | undefined;
  private learnedAt = -Infinity;
  private refusedAt = -Infinity;
  dueAt = -Infinity;

  get cap(): number {
    return Math.floor(this.capEstimate.value);
  }

  get perSecond(): number {
    return this.rate.estimate.value;
  }

  get unit(): LearnedRate["unit"] {
    return this.rate.unit;
  }

  send(tokens: number, level: number, askedAt: number, now: number): Sent {
    const elapsedMs = now - Math.max(this.log.at(-1)?.at ?? now, this.learnedAt);
    const wasPaced = this.perSecond < Infinity && this.dueAt > askedAt && now - this.dueAt < elapsedMs / 2 + 10;
    if (wasPaced) this.rate.estimate.press(elapsedMs);
    // One short of the cap counts too: that slot may be kept for an interactive session.
    if (level >= this.cap - 1) this.capEstimate.press(elapsedMs);
    const sent = { at: now, tokens, level, wasPaced, isRefused: false };
    this.dueAt = paced(this.dueAt, now, (1000 * this.rate.costOf([sent])) / this.perSecond);
    if (this.log.push(sent) > 2 * LOG_LENGTH) this.log = this.log.slice(LOG_LENGTH);
    return sent;
  }

  forgetRate(): void {
    this.rate = new LearnedRate();
    this.dueAt = -Infinity;
  }

  /** Whether a refusal of this request would begin a pushback, and not belong to one that has begun or is over. */
  isNews(sent: Sent): boolean {
    return !this.pushback && sent.at >= this.learnedAt;
  }

  /** `inFlight` leaves out the refused request. */
  refused(sent: Sent, message: string, inFlight: number, pauseMs: number): void {
    sent.isRefused = true;
    if (sent.at < this.learnedAt) return;
    const held = Math.max(inFlight + 1, sent.level);
    this.pushback ??= { first: sent, pauseMs, held, refusals: 0, isAboutTokens: NAMES_TOKENS.test(message) };
    this.pushback.held -= 1;
    this.pushback.refusals += 1;
    this.pushback.pauseMs = Math.max(this.pushback.pauseMs, pauseMs);
  }

  /** Call it once the pause is over: only then is it known which requests were served. */
  learn(inFlight: number, now: number): void {
    const pushback = this.pushback;
    if (!pushback) return;
    this.pushback = undefined;
    const { held, first, refusals, isAboutTokens, pauseMs } = pushback;
    const served = this.log.filter((sent) => !sent.isRefused);
    const servedLately = served.filter((sent) => sent.at >= this.learnedAt);
    const isFirst = this.cap === Infinity && this.perSecond === Infinity;
    const { base, hasRisen } = this.capEstimate;
    const wasCapTooHigh = held < base && base < Infinity && !hasRisen;
    // Refused as the slots first filled, the cap was only miscounted. Refused later, it is not what limits.
    const wasFilling = first.at - this.learnedAt < FILLING_MS;
    const didCapFail = wasCapTooHigh && !wasFilling;
    // Many requests served above it rule a cap out. And while replies outlast the pause, trying a rate first costs less.
    const fitsCap =
      held > 0 &&
      !isAboutTokens &&
      servedLately.filter((sent) => sent.level > held).length <= Math.max(2, held) &&
      !(isFirst && inFlight > held / 2);
    const isCapConfirmed = held >= base && held <= base * 1.25;
    const isCapCounted = isFirst ? refusals > 2 : wasCapTooHigh && wasFilling;
    this.capEstimate.set(
      fitsCap ? held : Infinity,
      isCapConfirmed ? "sure" : isCapCounted ? "strong" : "doubtful",
      pauseMs,
    );
    if (!fitsCap || (servedLately.length > 0 && (first.wasPaced || didCapFail))) {
      const sinceLastMs = first.at - this.refusedAt;
      this.rate.learn({ refusedAt: first.at, sinceLastMs, refusals, isAboutTokens, pauseMs, served, servedLately });
    }
    this.learnedAt = now;
    this.refusedAt = first.at;
  }
}
