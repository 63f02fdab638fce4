import type { Price } from "../../core/endpoint.ts";
import type { Tokens, Usage } from "../../core/usage.ts";

const MILLION = 1_000_000;

const priceFor = (inputTokens: number, price: Price): Price =>
  price.shortPrompt && inputTokens <= price.shortPrompt.upToTokens ? price.shortPrompt.price : price;

export function priced(tokens: Tokens, listed: Price | undefined): Usage {
  const { inputTokens, outputTokens, cachedTokens, cacheWriteTokens = 0 } = tokens;
  if (!listed) return { inputTokens, outputTokens, cachedTokens, costUsd: null };
  const price = priceFor(inputTokens, listed);
  const microUsd =
    Math.max(0, inputTokens - cachedTokens - cacheWriteTokens) * price.input +
    cachedTokens * (price.cachedInput ?? price.input) +
    cacheWriteTokens * (price.cacheWrite ?? price.input) +
    outputTokens * price.output;
  return { inputTokens, outputTokens, cachedTokens, costUsd: microUsd / MILLION };
}

/** The most that one token of a request can cost, in USD. Writing to a cache is dearer than plain input. */
export function dearestUsd(inputTokens: number, listed: Price): { input: number; output: number } {
  const { input, output, cachedInput = 0, cacheWrite = 0 } = priceFor(inputTokens, listed);
  return { input: Math.max(input, cachedInput, cacheWrite) / MILLION, output: output / MILLION };
}
