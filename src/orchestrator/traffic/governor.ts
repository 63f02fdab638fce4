import { Fault, type FaultData } from "../../core/fault.ts";
import type { Attempt } from "../../model/client.ts";
import { backOffMs } from "./back-off.ts";
import { LearnedLimits, type Sent } from "./learned-limits.ts";
import { Line } from "./line.ts";
import { type Demand, type Mark, StatedLimits } from "./stated-limits.ts";

/** A provider that asks for a longer wait has a daily or monthly limit, and nobody should sit through that. */
const LONGEST_PAUSE_MS = 15 * 60_000;
/** For each retry allowed, how long an endpoint that did serve may refuse: the default outlasts a minute's window. */
const PATIENCE_MS = 12_000;
/** How long after an interactive request a slot under a learned cap stays free for the next one. */
const KEEP_SLOT_MS = 10 * 60_000;

export interface Ask extends Demand {
  isInteractive: boolean;
  /** How many refusals in a row, with nobody served between them, this agent sits through. */
  retries: number;
  /** When it began to wait. */
  at: number;
}

/** One request in flight. */
export interface Slot {
  ask: Ask;
  mark: Mark;
  sent: Sent;
}

export interface GovernorSnapshot {
  inFlight: number;
  queued: number;
  /** Requests in flight, as set or as learned. Null is no limit. */
  cap: number | null;
  /** As learned from refusals. */
  requestsPerSecond: number | null;
  tokensPerSecond: number | null;
  pausedMs: number;
}

/** Decides when each request to one endpoint, under one key, may go. */
export class Governor {
  private size: number;
  private readonly servesSessions: boolean;
  private inFlight = 0;
  private interactiveInFlight = 0;
  private stoppedAt = -Infinity;
  private pausedUntil = -Infinity;
  /** Pauses in a row with nobody served between them. */
  private strikes = 0;
  private servedAt = -Infinity;
  private interactiveAt = -Infinity;
  private timer: NodeJS.Timeout | undefined;
  private readonly stated = new StatedLimits();
  private readonly learned = new LearnedLimits();
  private readonly interactive = new Line<Ask, Slot>(() => this.serve());
  private readonly background = new Line<Ask, Slot>(() => this.serve());
  /** The last fault that ended all waiting. Those who began to wait before it, here or elsewhere, fail with it. */
  stop: Fault | undefined;
  /** Told of each pause that a refusal here has set. */
  onPause?: (ms: number) => void;

  constructor(size: number, servesSessions: boolean) {
    this.size = size;
    this.servesSessions = servesSessions;
  }

  resize(size: number): void {
    this.size = size;
    this.serve();
  }

  /** For a refusal that another process has met. */
  pause(ms: number): void {
    this.pausedUntil = Math.max(this.pausedUntil, performance.now() + ms);
  }

  snapshot(): GovernorSnapshot {
    const { unit, perSecond } = this.learned;
    const finite = (value: number): number | null => (Number.isFinite(value) ? Number(value.toFixed(2)) : null);
    return {
      inFlight: this.inFlight,
      queued: this.queued,
      cap: finite(Math.min(this.size, this.learned.cap)),
      requestsPerSecond: unit === "requests" ? finite(perSecond) : null,
      tokensPerSecond: unit === "tokens" ? finite(perSecond) : null,
      pausedMs: Math.max(0, Math.round(this.pausedUntil - performance.now())),
    };
  }

  acquire(
    ask: Ask,
    signal: AbortSignal,
    onWait: (cause: "rate limit" | "modelRequests") => void,
  ): Slot | Promise<Slot> {
    const now = ask.at;
    if (ask.isInteractive) this.interactiveAt = now;
    const line = ask.isInteractive ? this.interactive : this.background;
    const isNext = line.size === 0 && this.interactive.size === 0;
    if (isNext && this.readyAt(ask, now) <= now) return this.send(ask, now);
    onWait(this.fits(ask, this.size, this.keptOfSize) ? "rate limit" : "modelRequests");
    const turn = line.join(ask, signal);
    if (isNext) this.serve();
    return turn;
  }

  /** Frees the slot. Returns the wait that a refusal set for everyone, or the fault that ends all waiting. */
  release(slot: Slot, attempt: Attempt): number | Fault {
    const now = performance.now();
    this.inFlight -= 1;
    if (slot.ask.isInteractive) this.interactiveInFlight -= 1;
    const { tokens, rate } = attempt;
    this.stated.settle(slot.ask, slot.mark, tokens ? tokens.inputTokens + tokens.outputTokens : 0, rate);
    if (attempt.ok) {
      this.strikes = 0;
      this.servedAt = now;
    }
    const stop = attempt.ok ? undefined : this.heed(attempt.fault, rate?.retryAfterMs ?? 0, slot, now);
    if (stop && stop !== this.stop) {
      this.stop = stop;
      this.stoppedAt = now;
      this.interactive.rejectAll(stop);
      this.background.rejectAll(stop);
    }
    this.serve();
    return stop ?? Math.max(0, this.pausedUntil - now);
  }

  /** Pauses everyone as a failure asks. Returns a fault if nobody should wait any longer. */
  private heed(fault: FaultData, retryAfterMs: number, { ask, sent }: Slot, now: number): Fault | undefined {
    if (fault.code === "model_auth" || fault.code === "model_quota") return Fault.from(fault);
    if (fault.code !== "model_rate_limited" && fault.code !== "model_unavailable") return undefined;
    if (sent.at < this.stoppedAt) return this.stop;
    if (retryAfterMs > LONGEST_PAUSE_MS) {
      return refusedForGood(fault, `for the next ${Math.ceil(retryAfterMs / 60_000)} minutes`);
    }
    let pauseMs = retryAfterMs;
    if (fault.code === "model_rate_limited") {
      if (this.learned.isNews(sent)) this.strikes += 1;
      pauseMs = Math.max(pauseMs, backOffMs(this.strikes - 1));
      this.learned.refused(sent, fault.message, this.inFlight, pauseMs);
      if (this.strikes > ask.retries && now - this.servedAt > ask.retries * PATIENCE_MS) {
        this.strikes = 0;
        return refusedForGood(fault, "however long the runtime waits");
      }
    }
    this.pausedUntil = Math.max(this.pausedUntil, now + pauseMs);
    if (pauseMs > 0) this.onPause?.(pauseMs);
    return undefined;
  }

  private get queued(): number {
    return this.interactive.size + this.background.size;
  }

  private get keptOfSize(): number {
    return this.servesSessions && this.size < Infinity ? Math.ceil(this.size / 8) : 0;
  }

  /** Batches leave `kept` slots of a cap to interactive sessions, unless there is only one. */
  private fits(ask: Ask, cap: number, kept: number): boolean {
    if (this.inFlight >= cap) return false;
    return ask.isInteractive || this.inFlight - this.interactiveInFlight < Math.max(1, cap - kept);
  }

  /** Infinity while only the end of a request can make room. */
  private readyAt(ask: Ask, now: number): number {
    if (now < this.pausedUntil) return this.pausedUntil;
    this.learned.learn(this.inFlight, now);
    const keptOfLearned = now - this.interactiveAt < KEEP_SLOT_MS ? 1 : 0;
    if (!this.fits(ask, this.size, this.keptOfSize) || !this.fits(ask, this.learned.cap, keptOfLearned)) {
      return Infinity;
    }
    // A guessed pace spares many agents a storm. One that is alone would only be slowed by it.
    if (this.learned.dueAt > now && this.inFlight === 0 && this.queued <= 1) this.learned.forgetRate();
    return Math.max(this.learned.dueAt, this.stated.readyAt(ask));
  }

  private send(ask: Ask, now: number): Slot {
    this.inFlight += 1;
    if (ask.isInteractive) this.interactiveInFlight += 1;
    return {
      ask,
      mark: this.stated.send(ask, now),
      sent: this.learned.send(ask.tokens, this.inFlight, ask.at, now),
    };
  }

  private serve(): void {
    clearTimeout(this.timer);
    for (;;) {
      const waiter = this.interactive.first ?? this.background.first;
      if (!waiter) return;
      const now = performance.now();
      const readyAt = this.readyAt(waiter.ask, now);
      if (readyAt > now) {
        if (readyAt < Infinity) this.timer = setTimeout(() => this.serve(), Math.ceil(readyAt - now));
        return;
      }
      waiter.grant(this.send(waiter.ask, now));
    }
  }
}

/** To its users this is a spent quota: all stop together, and resume later. */
const refusedForGood = ({ message }: FaultData, howLong: string): Fault =>
  new Fault("model_quota", `The provider refuses requests ${howLong}. ${message}`, {
    remedy: "Check the account's limits, and resume when they allow.",
  });
