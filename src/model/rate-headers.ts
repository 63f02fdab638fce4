import type { IncomingHttpHeaders } from "node:http";
import type { RateHeaders, RateWindow } from "./client.ts";

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Azure sends -1 for "unknown". */
const amount = (value: unknown): number | undefined =>
  typeof value === "string" && /^\d+(\.\d+)?$/.test(value) ? Number(value) : undefined;

/** Seconds, a duration such as `6m0s`, or a date. */
function waitMs(value: unknown): number | undefined {
  if (typeof value !== "string") return undefined;
  const seconds = amount(value);
  if (seconds !== undefined) return Math.ceil(seconds * 1000);
  if (/^(\d+(\.\d+)?(ms|s|m|h))+$/.test(value)) {
    const parts = [...value.matchAll(/([\d.]+)(ms|s|m|h)/g)];
    return Math.ceil(parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0));
  }
  // Date.parse would also take "-1".
  const date = value.includes(":") ? Date.parse(value) : Number.NaN;
  return Number.isNaN(date) ? undefined : Math.max(0, date - Date.now());
}

function windowOf(headers: IncomingHttpHeaders, unit: "requests" | "tokens"): RateWindow | undefined {
  const header = (part: string): unknown =>
    headers[`x-ratelimit-${part}-${unit}`] ?? headers[`anthropic-ratelimit-${unit}-${part}`];
  const remaining = amount(header("remaining"));
  if (remaining === undefined) return undefined;
  const resetMs = waitMs(header("reset"));
  return resetMs === undefined ? undefined : { limit: amount(header("limit")), remaining, resetMs };
}

const WAIT_IN_TEXT = /(?:try again|retry) (?:in|after) ((?:[\d.]{1,20}(?:ms|s|m|h)){1,4}\b|[\d.]{1,20}(?= sec))/i;

/** What a response says about rate limits. Some providers name the wait only in a refusal's text. */
export function readRate(headers: IncomingHttpHeaders, refusal: string): RateHeaders | undefined {
  const retryAfterMs =
    amount(headers["retry-after-ms"]) ?? waitMs(headers["retry-after"]) ?? waitMs(WAIT_IN_TEXT.exec(refusal)?.[1]);
  const [requests, tokens] = [windowOf(headers, "requests"), windowOf(headers, "tokens")];
  return retryAfterMs !== undefined || requests || tokens ? { retryAfterMs, requests, tokens } : undefined;
}
