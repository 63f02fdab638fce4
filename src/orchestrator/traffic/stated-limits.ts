import type { RateHeaders, RateWindow } from "../../model/client.ts";
import type { Settings } from "../../settings/schema.ts";

const MINUTE_MS = 60_000;
/** Timers fire late. A pace may catch up by this much, or it would lose that time at every request. */
const CATCH_UP_MS = 25;

/** When the next request may go, given one that goes `now` and takes up `costMs`. */
export const paced = (dueAt: number, now: number, costMs: number): number =>
  Math.max(dueAt, now - CATCH_UP_MS) + costMs;

export interface Demand {
  /** The prompt's, as estimated. */
  tokens: number;
  rateLimits: Settings["rateLimits"];
}

type Unit = "requests" | "tokens";
const UNITS: readonly Unit[] = ["requests", "tokens"];

/** All that had been sent up to and including one request, and when that went. */
export type Mark = Record<Unit, number> & { at: number };

/** The limits that somebody has spelled out: the user in `rateLimits`, the provider in its headers. */
export class StatedLimits {
  private readonly sent = { requests: 0, tokens: 0 };
  private readonly dueAt = { requests: -Infinity, tokens: -Infinity };
  private readonly windows: Partial<Record<Unit, RateWindow & { mark: Mark }>> = {};

  readyAt({ tokens, rateLimits }: Demand): number {
    return Math.max(
      rateLimits.requestsPerMinute ? this.dueAt.requests : -Infinity,
      rateLimits.tokensPerMinute ? this.dueAt.tokens : -Infinity,
      this.windowAllowsAt("requests", 1),
      this.windowAllowsAt("tokens", tokens),
    );
  }

  send({ tokens, rateLimits: { requestsPerMinute, tokensPerMinute } }: Demand, now: number): Mark {
    const due = this.dueAt;
    if (requestsPerMinute) due.requests = paced(due.requests, now, MINUTE_MS / requestsPerMinute);
    if (tokensPerMinute) due.tokens = paced(due.tokens, now, (tokens * MINUTE_MS) / tokensPerMinute);
    this.sent.requests += 1;
    this.sent.tokens += tokens;
    return { requests: this.sent.requests, tokens: this.sent.tokens, at: now };
  }

  /** Replaces the estimate with what the request really took, and takes in its headers unless newer ones have come. */
  settle({ tokens, rateLimits }: Demand, mark: Mark, usedTokens: number, headers: RateHeaders | undefined): void {
    if (rateLimits.tokensPerMinute)
      this.dueAt.tokens += ((usedTokens - tokens) * MINUTE_MS) / rateLimits.tokensPerMinute;
    if (!headers) return;
    for (const unit of UNITS) {
      const window = headers[unit];
      if (window && mark.requests > (this.windows[unit]?.mark.requests ?? 0)) this.windows[unit] = { ...window, mark };
    }
  }

  /** Headers tell of the moment when their request arrived: what went since comes off, and the rest refills evenly. */
  private windowAllowsAt(unit: Unit, cost: number): number {
    const window = this.windows[unit];
    if (!window) return -Infinity;
    const { limit = 0, remaining, resetMs, mark } = window;
    const lacking = this.sent[unit] - mark[unit] + cost - remaining;
    if (lacking <= 0) return -Infinity;
    // After a minute a request goes anyway: it is served, or its refusal says how long the wait really is.
    return mark.at + Math.min(MINUTE_MS, resetMs * Math.min(1, lacking / Math.max(1, limit - remaining)));
  }
}
