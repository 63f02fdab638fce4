import type { Usage } from "./usage.ts";

export function count(value: number): string {
  if (value < 10_000) return String(value);
  return value < 1e6 ? `${Math.round(value / 1000)}k` : `${(value / 1e6).toFixed(1)}M`;
}

export const dollars = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 1 ? 4 : 2)}`;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function usageLine({ inputTokens, outputTokens, cachedTokens, costUsd }: Usage): string {
  const cached = cachedTokens > 0 ? ` (${count(cachedTokens)} cached)` : "";
  return `${count(inputTokens)} tokens in${cached}, ${count(outputTokens)} out${costUsd === null ? "" : `, ${dollars(costUsd)}`}`;
}

/** The cost, or the tokens where the price is unknown. */
export const spending = ({ costUsd, inputTokens, outputTokens }: Usage): string =>
  costUsd === null ? `${count(inputTokens + outputTokens)} tokens` : dollars(costUsd);

/** As `2027-01-31 14:05`, in this machine's time zone. */
export const localTime = (date: Date): string =>
  new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");

/** A duration in whole seconds and few characters, for a figure that ticks. */
export const clock = (ms: number): string => {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  const twoDigits = (value: number): string => String(value % 60).padStart(2, "0");
  return minutes < 60 ? `${minutes}m${twoDigits(seconds)}s` : `${Math.floor(minutes / 60)}h${twoDigits(minutes)}m`;
};

let collator: Intl.Collator | undefined;

/** Orders `s-1.9` before `s-1.10`. The collator is made on first use, since that takes milliseconds. */
export function compareNaturally(a: string, b: string): number {
  collator ??= new Intl.Collator("en", { numeric: true });
  return collator.compare(a, b);
}
