export interface Tokens {
  /** All of the prompt, its cached part included. */
  inputTokens: number;
  outputTokens: number;
  /** The part of the prompt that was read from the provider's cache. */
  cachedTokens: number;
  /** The part of the prompt that was written to it, where the provider bills that apart. */
  cacheWriteTokens?: number;
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cachedTokens: number;
  /** Null when a model's price is unknown. */
  costUsd: number | null;
}

export const NO_USAGE: Usage = Object.freeze({ inputTokens: 0, outputTokens: 0, cachedTokens: 0, costUsd: 0 });

export const addUsage = (a: Usage, b: Usage): Usage => ({
  inputTokens: a.inputTokens + b.inputTokens,
  outputTokens: a.outputTokens + b.outputTokens,
  cachedTokens: a.cachedTokens + b.cachedTokens,
  costUsd: a.costUsd === null || b.costUsd === null ? null : a.costUsd + b.costUsd,
});

export const usageSince = (before: Usage, now: Usage): Usage => ({
  inputTokens: now.inputTokens - before.inputTokens,
  outputTokens: now.outputTokens - before.outputTokens,
  cachedTokens: now.cachedTokens - before.cachedTokens,
  costUsd: now.costUsd === null ? null : now.costUsd - (before.costUsd ?? 0),
});
