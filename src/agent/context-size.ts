import type { Message } from "../core/messages.ts";
import type { AgentState } from "../journal/agent-state.ts";
import type { Prompt } from "../model/client.ts";
import { estimatePromptTokens, estimateTokens } from "../model/estimate.ts";

const DEFAULT_REPLY_TOKENS = 16_000;
const MESSAGE_FRAME_TOKENS = 32;
const MAX_IMAGE_TOKENS = 6000;

type Counted = Pick<AgentState, "chain" | "counted">;

/** The window, less room for a reply or a summary. */
export const usableTokens = (windowTokens: number, maxOutputTokens: number | null): number =>
  windowTokens -
  Math.min(maxOutputTokens ?? DEFAULT_REPLY_TOKENS, Math.floor(windowTokens / (maxOutputTokens ? 2 : 5)));

/** The next request's size: the provider's last count, and an estimate of what was added since. */
export const contextTokens = ({ chain, counted }: Counted, prompt: Prompt): number =>
  (counted?.tokens ?? estimatePromptTokens(prompt)) + estimateTokens(chain.slice(counted?.messages));

/** What the next request cannot exceed, for budgets: no tokenizer makes more than one token of a byte. */
export function contextTokensBound({ chain, counted }: Counted, prompt: Prompt): number {
  let tokens = counted?.tokens ?? Buffer.byteLength(prompt.system + JSON.stringify(prompt.tools));
  for (const message of chain.slice(counted?.messages)) tokens += MESSAGE_FRAME_TOKENS + messageBound(message);
  return tokens;
}

function messageBound(message: Message): number {
  if (message.role === "assistant") return Buffer.byteLength(JSON.stringify(message));
  const images = message.role === "tool" ? (message.images?.length ?? 0) : 0;
  return Buffer.byteLength(message.text) + images * MAX_IMAGE_TOKENS;
}
