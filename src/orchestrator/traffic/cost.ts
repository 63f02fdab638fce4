import type { Price } from "../../core/endpoint.ts";
import type { Tokens, Usage } from "../../core/usage.ts";

const MILLION = 1_000_000;

export function priced(tokens: Tokens, price: Price | undefined): Usage {
  const { inputTokens, outputTokens, cachedTokens, cacheWriteTokens = 0 } = tokens;
  if (!price) return { inputTokens, outputTokens, cachedTokens, costUsd: null };
  if (price.shortPrompt && inputTokens <= price.shortPrompt.upToTokens) return priced(tokens, price.shortPrompt.price);
  const microUsd =
    Math.max(0, inputTokens - cachedTokens - cacheWriteTokens) * price.input +
    cachedTokens * (price.cachedInput ?? price.input) +
    cacheWriteTokens * (price.cacheWrite ?? price.input) +
    outputTokens * price.output;
  return { inputTokens, outputTokens, cachedTokens, costUsd: microUsd / MILLION };
}

/** The most that one token can cost, in USD. Writing to a cache is dearer than plain input. */
export const dearestUsd = (price: Price): { input: number; output: number } => ({
  input: Math.max(price.input, price.cachedInput ?? 0, price.cacheWrite ?? 0) / MILLION,
  output: price.output / MILLION,
});
