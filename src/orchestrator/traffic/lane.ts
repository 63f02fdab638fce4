import type { Endpoint, ModelFacts } from "../../core/endpoint.ts";
import { Fault, type FaultData, faultData } from "../../core/fault.ts";
import { NO_USAGE, type Usage } from "../../core/usage.ts";
import { abortable } from "../../core/waiting.ts";
import type { Attempt } from "../../model/client.ts";
import type { Settings } from "../../settings/schema.ts";
import { backOffMs } from "./back-off.ts";
import type { Budget, Reservation } from "./budget.ts";
import { priced } from "./cost.ts";
import type { Governor, Slot } from "./governor.ts";

/** Refused this often in a row while others are served, a request is itself the cause: too large for the limit, say. */
const MOST_REFUSALS = 25;

export type WaitCause = "budget" | "rate limit" | "modelRequests" | "retry";

export interface LaneOptions {
  endpoint: Endpoint;
  facts: ModelFacts;
  budget: Budget;
  isInteractive: boolean;
  settings: Pick<Settings, "rateLimits" | "limits">;
}

export interface PermitRequest {
  /** The best estimate. */
  inputTokens: number;
  /** Never exceeded. */
  inputTokensBound: number;
  maxOutputTokens?: number;
  signal: AbortSignal;
  onWait(cause: WaitCause): void;
}

export interface Settlement {
  /** Priced, and already charged to the budget. Failed attempts can have some too. */
  usage: Usage;
  /** Present: call `admit` again, which does the waiting. */
  retryInMs?: number;
  /**
   * Why the attempt is of no use and is not retried. It replaces the attempt's own fault, and a reply that ran into a
   * cap that the budget had shrunk has one too: that the budget is spent.
   */
  fault?: FaultData;
}

export interface Permit {
  /** The cap that the request must carry. Set whenever a budget applies. */
  maxOutputTokens?: number;
  /** Call it exactly once: with a `cancelled` attempt if the request was abandoned or its thread died. */
  settle(attempt: Attempt): Settlement;
}

/** One agent's way to its model: its own retries, then its budget, then the endpoint's governor. */
export class Lane {
  private readonly governor: Governor;
  private readonly options: LaneOptions;
  private failures = 0;
  private refusals = 0;
  private retryAt = 0;

  constructor(governor: Governor, options: LaneOptions) {
    this.governor = governor;
    this.options = options;
  }

  /** Rejects with the signal's reason, when a budget is spent, or with a fault that stopped the key during the wait. */
  async admit(request: PermitRequest): Promise<Permit> {
    const { budget, isInteractive, settings } = this.options;
    const { signal, onWait } = request;
    const earlierStop = this.governor.stop;
    let reservation: Reservation | undefined;
    try {
      if (this.failures > 0) await this.backOff(request);
      if (budget.isLimited) reservation = await this.reserve(request);
      signal.throwIfAborted();
      if (this.governor.stop !== earlierStop) throw this.governor.stop;
      const { rateLimits, limits } = settings;
      const ask = {
        tokens: request.inputTokens,
        rateLimits,
        isInteractive,
        retries: limits.modelRetries,
        at: performance.now(),
      };
      const slot = await this.governor.acquire(ask, signal, onWait);
      return {
        maxOutputTokens: reservation?.outputTokens ?? request.maxOutputTokens,
        settle: (attempt) => this.settle(attempt, slot, reservation),
      };
    } catch (error) {
      reservation?.release();
      this.failures = this.refusals = 0;
      throw error;
    }
  }

  private async backOff({ signal, onWait }: PermitRequest): Promise<void> {
    const waitMs = this.retryAt - performance.now();
    if (waitMs <= 0) return;
    onWait("retry");
    let timer: NodeJS.Timeout | undefined;
    const elapsed = new Promise((done) => {
      timer = setTimeout(done, waitMs);
    });
    await abortable(elapsed, signal).finally(() => clearTimeout(timer));
  }

  private reserve({
    inputTokens,
    inputTokensBound,
    maxOutputTokens,
    signal,
    onWait,
  }: PermitRequest): Promise<Reservation> {
    const { endpoint, facts, budget } = this.options;
    const outputTokens = maxOutputTokens ?? endpoint.maxOutputTokens ?? usualOutputTokens(endpoint, facts, inputTokens);
    const claim = { endpoint, facts, inputTokens: inputTokensBound, outputTokens };
    return budget.reserve(claim, signal, () => onWait("budget"));
  }

  private settle(attempt: Attempt, slot: Slot, reservation: Reservation | undefined): Settlement {
    const { budget, facts } = this.options;
    const usage = attempt.tokens ? priced(attempt.tokens, facts.price) : NO_USAGE;
    budget.charge(usage);
    reservation?.release();
    const pause = this.governor.release(slot, attempt);
    if (attempt.ok) {
      this.failures = this.refusals = 0;
      const cut = attempt.finish === "length" ? reservation?.shortfall : undefined;
      return cut ? { usage, fault: faultData(cut) } : { usage };
    }
    const retryInMs = pause instanceof Fault ? undefined : this.retryInMs(attempt.fault, pause);
    if (retryInMs !== undefined) return { usage, retryInMs: Math.ceil(retryInMs) };
    this.failures = this.refusals = 0;
    return { usage, fault: pause instanceof Fault ? faultData(pause) : attempt.fault };
  }

  private retryInMs({ code }: FaultData, pauseMs: number): number | undefined {
    if (code === "model_rate_limited") return ++this.refusals < MOST_REFUSALS ? pauseMs : undefined;
    if (code !== "model_unavailable" || ++this.failures > this.options.settings.limits.modelRetries) return undefined;
    const waitMs = Math.max(pauseMs, backOffMs(this.failures));
    this.retryAt = performance.now() + waitMs;
    return waitMs;
  }
}

/** A budget needs a cap on every reply, and providers refuse one over the model's own, or past the end of its window. */
function usualOutputTokens({ model }: Endpoint, { contextTokens }: ModelFacts, inputTokens: number): number {
  const room = Math.max(1024, Math.floor((contextTokens - inputTokens) / 2));
  if (/claude-3|gpt-3|gpt-4(-|$)/.test(model)) return Math.min(room, 4096);
  return Math.min(room, /claude|gpt-|gemini-(2\.5|[3-9])|\bo\d/.test(model) ? 16_384 : 8192);
}
