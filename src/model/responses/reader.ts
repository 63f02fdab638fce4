import type { OpenAI } from "openai";
import type { Draft, DraftCall } from "../draft.ts";
import { StreamError } from "../faults.ts";
import { noteBlock } from "../reply-layout.ts";

type Item = OpenAI.Responses.ResponseOutputItem;

export function readResponses(draft: Draft): (event: OpenAI.Responses.ResponseStreamEvent) => void {
  /** Items stream one after another, so deltas belong to the last one added. */
  let textStart = 0;
  const calls = new Map<number | string | undefined, DraftCall>();
  let hasRefused = false;

  function begin(item: Item, index: number): void {
    if (item.type === "function_call") calls.set(index ?? item.id, draft.addCall(item.call_id, item.name));
    if (item.type === "reasoning" && draft.reasoning) draft.add("reasoning", "\n\n");
  }

  /** The finished item is the authority: some servers send no deltas. */
  function end(item: Item, index: number): void {
    if (item.type === "function_call") {
      const call = calls.get(index ?? item.id) ?? draft.addCall(item.call_id, item.name);
      call.args = item.arguments ?? call.args;
      noteBlock(draft, { kind: "call", position: draft.calls.indexOf(call) });
    } else if (item.type === "message") {
      if (draft.text.length === textStart) {
        for (const part of item.content ?? []) draft.add("text", part.type === "refusal" ? part.refusal : part.text);
      }
      // Newer models tell commentary from the final answer by `phase`, and do worse if it does not come back.
      noteBlock(draft, { kind: "text", start: textStart, ...(item.phase && { fields: { phase: item.phase } }) });
      textStart = draft.text.length;
    } else if (item.type === "reasoning" && (item.encrypted_content || item.content?.length)) {
      // With its id the item would be looked up at the provider, which has stored nothing.
      const { type, summary, content, encrypted_content } = item;
      const value = encrypted_content ? { type, summary, encrypted_content } : { type, summary, content };
      noteBlock(draft, { kind: "opaque", value });
    }
  }

  function finish({ usage, status, incomplete_details }: OpenAI.Responses.Response): void {
    draft.tokens = {
      inputTokens: usage?.input_tokens,
      outputTokens: usage?.output_tokens,
      cachedTokens: usage?.input_tokens_details?.cached_tokens,
    };
    if (hasRefused || incomplete_details?.reason === "content_filter") draft.finish = "refusal";
    else draft.finish = status === "incomplete" ? "length" : "complete";
    draft.isClosed = true;
  }

  return (event) => {
    switch (event.type) {
      case "response.output_item.added":
        draft.progress++;
        return begin(event.item, event.output_index);
      case "response.output_item.done":
        draft.progress++;
        return end(event.item, event.output_index);
      case "response.refusal.delta":
        hasRefused = true;
        return draft.add("text", event.delta);
      case "response.output_text.delta":
        return draft.add("text", event.delta);
      case "response.reasoning_summary_part.added":
        return draft.add("reasoning", event.summary_index > 0 ? "\n\n" : "");
      case "response.reasoning_summary_text.delta":
      case "response.reasoning_text.delta":
        return draft.add("reasoning", event.delta);
      case "response.function_call_arguments.delta": {
        const call = calls.get(event.output_index ?? event.item_id) ?? draft.calls.at(-1);
        return call && draft.addArguments(call, event.delta);
      }
      case "response.completed":
      case "response.incomplete":
        return finish(event.response);
      case "response.failed":
        throw new StreamError(event.response.error ?? "The response failed.");
      case "error":
        throw new StreamError(event);
    }
  };
}
