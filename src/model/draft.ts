import { parseObject } from "../core/json.ts";
import type { AssistantMessage, ToolCall } from "../core/messages.ts";
import type { Tokens } from "../core/usage.ts";
import type { Attempt, Delta, ModelRequest } from "./client.ts";
import { estimatePromptTokens, estimateTextTokens, estimateTokens } from "./estimate.ts";

export type Finish = Extract<Attempt, { ok: true }>["finish"];

export interface DraftCall {
  id: string;
  name: string;
  /** JSON text, as far as it has arrived. */
  args: string;
}

/** A reply as it streams in. */
export class Draft {
  text = "";
  reasoning = "";
  readonly calls: DraftCall[] = [];
  /** What must go back to this model with the reply. */
  native: unknown;
  /** As far as the provider has reported them. */
  tokens: Partial<Tokens> = {};
  /** Set once the provider has said why the reply ended. Without it the reply is not whole. */
  finish: Finish | undefined;
  /** Set when no further event matters. */
  isClosed = false;
  /** Grows with every event that is more than a keep-alive. */
  progress = 0;
  private readonly onDelta: ((delta: Delta) => void) | undefined;

  constructor(onDelta?: (delta: Delta) => void) {
    this.onDelta = onDelta;
  }

  add(kind: Delta["kind"], text: string | null | undefined): void {
    if (!text) return;
    this[kind] += text;
    this.progress++;
    this.onDelta?.({ kind, text });
  }

  addCall(id: string | null | undefined, name: string | null | undefined): DraftCall {
    const call = { id: id ?? "", name: name ?? "", args: "" };
    this.calls.push(call);
    this.progress++;
    return call;
  }

  addArguments(call: DraftCall, text: string | null | undefined): void {
    if (!text) return;
    call.args += text;
    this.progress++;
  }

  toMessage(origin: string): AssistantMessage {
    const last = this.calls.at(-1);
    return {
      role: "assistant",
      text: this.text,
      ...(this.reasoning && { reasoning: this.reasoning }),
      calls: this.calls.map((call) => parseCall(call, call === last && this.finish !== "complete")),
      ...(this.native !== undefined && { native: { origin, data: this.native } }),
    };
  }

  /** Estimates what the provider has not reported. */
  toTokens({ prompt, messages }: ModelRequest): Tokens {
    const { inputTokens, outputTokens, cachedTokens, cacheWriteTokens } = this.tokens;
    return {
      inputTokens: inputTokens || estimatePromptTokens(prompt) + estimateTokens(messages),
      outputTokens:
        outputTokens ||
        estimateTextTokens(this.text + this.reasoning + this.calls.map(({ name, args }) => name + args).join("")),
      cachedTokens: cachedTokens ?? 0,
      ...(cacheWriteTokens ? { cacheWriteTokens } : {}),
    };
  }
}

/** Strict on purpose: mending `{"command":"rm -rf build` would run a command that the model never finished. */
function parseCall({ id, name, args }: DraftCall, mayBeCut: boolean): ToolCall {
  const input = args.trim() === "" && !mayBeCut ? {} : parseObject(args);
  if (input) return { id, name, input };
  const cause = mayBeCut
    ? "The reply was cut off by the output limit before this call's arguments were complete"
    : "This call's arguments are not one valid JSON object (they may have been cut off by the output limit)";
  const malformed = `${cause}, so it was not run. Make the call again, splitting long content over several calls.`;
  return { id, name, input: {}, malformed };
}
