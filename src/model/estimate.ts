// Token counts with no tokenizer. They lean high, since windows and budgets are planned with them.
import type { Message } from "../core/messages.ts";
import type { Prompt } from "./client.ts";

/** Code and JSON are denser than prose, which has about four. */
const CHARS_PER_TOKEN = 3.5;
/** For each UTF-8 byte past a character's first, which brings a Chinese character to a little over one token. */
const TOKENS_PER_EXTRA_BYTE = 0.4;
/** Providers scale an image down to about this. */
const IMAGE_TOKENS = 1600;
const FRAMING_TOKENS = 4;

export const estimateTextTokens = (text: string): number =>
  Math.ceil(text.length / CHARS_PER_TOKEN + (Buffer.byteLength(text) - text.length) * TOKENS_PER_EXTRA_BYTE);

function measure(message: Message): number {
  let tokens = FRAMING_TOKENS + estimateTextTokens(message.text);
  if (message.role === "tool") tokens += (message.images?.length ?? 0) * IMAGE_TOKENS;
  if (message.role === "assistant") {
    tokens += estimateTextTokens(message.reasoning ?? "");
    for (const { name, input } of message.calls) {
      tokens += FRAMING_TOKENS + estimateTextTokens(name + JSON.stringify(input));
    }
  }
  return tokens;
}

const known = new WeakMap<Message | Prompt, number>();

function remember(key: Message | Prompt, tokens: number): number {
  known.set(key, tokens);
  return tokens;
}

/** Each message is measured once, so this is cheap to call at every step. */
export function estimateTokens(messages: readonly Message[]): number {
  let total = 0;
  for (const message of messages) total += known.get(message) ?? remember(message, measure(message));
  return total;
}

export const estimatePromptTokens = (prompt: Prompt): number =>
  known.get(prompt) ?? remember(prompt, estimateTextTokens(prompt.system + JSON.stringify(prompt.tools)));
