import type { Draft, DraftCall, Finish } from "../draft.ts";
import { noteBlock } from "../reply-layout.ts";

interface Counts {
  input_tokens?: number | null;
  output_tokens?: number | null;
  cache_read_input_tokens?: number | null;
  cache_creation_input_tokens?: number | null;
}

interface Thinking {
  type: "thinking";
  thinking: string;
  signature: string;
}

type Block =
  | { type: "text"; text?: string }
  | { type: "tool_use"; id?: string; name?: string; input?: object }
  | (Partial<Thinking> & { type: "thinking" })
  | { type: "redacted_thinking"; data: string };

type BlockDelta =
  | { type: "text_delta"; text: string }
  | { type: "input_json_delta"; partial_json: string }
  | { type: "thinking_delta"; thinking: string }
  | { type: "signature_delta"; signature: string };

type Event =
  | { type: "message_start"; message?: { usage?: Counts | null } }
  | { type: "content_block_start"; index: number; content_block: Block }
  | { type: "content_block_delta"; index: number; delta: BlockDelta }
  | { type: "message_delta"; delta?: { stop_reason?: string | null }; usage?: Counts | null }
  | { type: "message_stop" };

const FINISHES: Record<string, Finish> = {
  max_tokens: "length",
  model_context_window_exceeded: "length",
  refusal: "refusal",
};

export function readAnthropic(draft: Draft): (event: Event) => void {
  const calls = new Map<number, DraftCall>();
  /** Some gateways give a call's whole input at its start, and no deltas. */
  const inputs = new Map<DraftCall, object | undefined>();
  let thought: Thinking | undefined;
  let uncached = 0;

  /** Counts are running totals, and an event may leave any of them out. The plain one excludes the cache's. */
  function count(usage: Counts | null | undefined): void {
    uncached = usage?.input_tokens || uncached;
    const cachedTokens = usage?.cache_read_input_tokens || draft.tokens.cachedTokens || 0;
    const cacheWriteTokens = usage?.cache_creation_input_tokens || draft.tokens.cacheWriteTokens || 0;
    draft.tokens = { inputTokens: uncached + cachedTokens + cacheWriteTokens, cachedTokens, cacheWriteTokens };
  }

  function begin(block: Block, index: number): void {
    draft.progress++;
    if (block.type === "text") {
      noteBlock(draft, { kind: "text", start: draft.text.length });
      draft.add("text", block.text);
    } else if (block.type === "tool_use") {
      noteBlock(draft, { kind: "call", position: draft.calls.length });
      const call = draft.addCall(block.id, block.name);
      calls.set(index, call);
      inputs.set(call, block.input);
    } else if (block.type === "thinking") {
      thought = { type: "thinking", thinking: block.thinking ?? "", signature: block.signature ?? "" };
      noteBlock(draft, { kind: "opaque", value: thought });
      draft.add("reasoning", (draft.reasoning && "\n\n") + thought.thinking);
    } else if (block.type === "redacted_thinking") noteBlock(draft, { kind: "opaque", value: block });
  }

  function extend(delta: BlockDelta, index: number): void {
    const call = calls.get(index);
    if (delta.type === "text_delta") draft.add("text", delta.text);
    else if (delta.type === "input_json_delta" && call) draft.addArguments(call, delta.partial_json);
    else if (delta.type === "signature_delta" && thought) thought.signature += delta.signature;
    else if (delta.type === "thinking_delta" && thought) {
      thought.thinking += delta.thinking;
      draft.add("reasoning", delta.thinking);
    }
  }

  function finish(reason: string): void {
    draft.finish = FINISHES[reason] ?? "complete";
    for (const [call, input] of inputs) {
      if (input && Object.keys(input).length > 0) call.args ||= JSON.stringify(input);
    }
  }

  return (event) => {
    if (event.type === "content_block_delta") extend(event.delta, event.index);
    else if (event.type === "content_block_start") begin(event.content_block, event.index);
    else if (event.type === "message_start") {
      draft.progress++;
      count(event.message?.usage);
    } else if (event.type === "message_delta") {
      count(event.usage);
      draft.tokens.outputTokens = event.usage?.output_tokens ?? undefined;
      if (event.delta?.stop_reason) finish(event.delta.stop_reason);
    } else if (event.type === "message_stop") draft.isClosed = true;
  };
}
