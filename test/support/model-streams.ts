// Writes a reply as the server-sent events of each protocol.
import { type SeenRequest, signature } from "./model-requests.ts";

export interface FullReply {
  text: string;
  reasoning: string;
  calls: { id: string; name: string; args: string }[];
  usage: { inputTokens: number; outputTokens: number; cachedTokens: number } | null;
  finish: "complete" | "length" | "refusal" | "none";
  chunkChars: number;
}

/** One event. Those of Responses and Anthropic are named after their `type`. */
export const sse = (data) =>
  `${data.type ? `event: ${data.type}\n` : ""}data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;

const pieces = (text: string, size: number) => text.match(new RegExp(`.{1,${size}}`, "gsu")) ?? [];

function* chat({ text, reasoning, calls, usage, finish, chunkChars }: FullReply, { body }: SeenRequest) {
  const head = { id: "chatcmpl-1", object: "chat.completion.chunk", model: body.model };
  const chunk = (delta, finish_reason = null) => ({ ...head, choices: [{ index: 0, delta, finish_reason }] });
  yield chunk({ role: "assistant", content: "" });
  for (const reasoning_content of pieces(reasoning, chunkChars)) yield chunk({ reasoning_content });
  for (const content of pieces(text, chunkChars)) yield chunk({ content });
  for (const [index, { id, name, args }] of calls.entries()) {
    yield chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] });
    for (const part of pieces(args, chunkChars))
      yield chunk({ tool_calls: [{ index, function: { arguments: part } }] });
  }
  if (finish === "none") return;
  yield chunk(
    {},
    { complete: calls.length ? "tool_calls" : "stop", length: "length", refusal: "content_filter" }[finish],
  );
  if (usage) {
    const { inputTokens: prompt_tokens, outputTokens: completion_tokens, cachedTokens: cached_tokens } = usage;
    yield {
      ...head,
      choices: [],
      usage: { prompt_tokens, completion_tokens, prompt_tokens_details: { cached_tokens } },
    };
  }
  yield "[DONE]";
}

function* responses({ text, reasoning, calls, usage, finish, chunkChars }: FullReply, request: SeenRequest) {
  const output = [];
  function* item(done, empty, deltaType: string, whole: string) {
    const output_index = output.push(done) - 1;
    yield { type: "response.output_item.added", output_index, item: { ...done, ...empty } };
    for (const delta of pieces(whole, chunkChars)) yield { type: `response.${deltaType}.delta`, output_index, delta };
    yield { type: "response.output_item.done", output_index, item: done };
  }
  yield { type: "response.created", response: { id: "resp_1", status: "in_progress", output: [] } };
  if (reasoning) {
    const summary = [{ type: "summary_text", text: reasoning }];
    const done = { type: "reasoning", id: "rs_1", summary, encrypted_content: signature(request, reasoning) };
    yield* item(done, { summary: [], encrypted_content: null }, "reasoning_summary_text", reasoning);
  }
  if (text) {
    const done = { type: "message", id: "msg_1", role: "assistant", content: [{ type: "output_text", text }] };
    yield* item(done, { content: [] }, "output_text", text);
  }
  for (const { id, name, args } of calls) {
    const done = { type: "function_call", id: `fc_${id}`, call_id: id, name, arguments: args };
    yield* item(done, { arguments: "" }, "function_call_arguments", args);
  }
  if (finish === "none") return;
  const reason = { length: "max_output_tokens", refusal: "content_filter" }[finish];
  const status = reason ? "incomplete" : "completed";
  const counts = usage && {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    input_tokens_details: { cached_tokens: usage.cachedTokens },
  };
  yield {
    type: `response.${status}`,
    response: { id: "resp_1", status, output, incomplete_details: reason ? { reason } : null, usage: counts },
  };
}

function* anthropic({ text, reasoning, calls, usage, finish, chunkChars }: FullReply, request: SeenRequest) {
  let count = 0;
  function* block(content_block, deltas: object[]) {
    const index = count++;
    yield { type: "content_block_start", index, content_block };
    for (const delta of deltas) yield { type: "content_block_delta", index, delta };
    yield { type: "content_block_stop", index };
  }
  const split = (type: string, field: string, whole: string) =>
    pieces(whole, chunkChars).map((part) => ({ type, [field]: part }));
  const input = usage && {
    input_tokens: usage.inputTokens - usage.cachedTokens,
    cache_read_input_tokens: usage.cachedTokens,
    output_tokens: 1,
  };
  yield { type: "message_start", message: { id: "msg_1", role: "assistant", content: [], usage: input } };
  yield { type: "ping" };
  if (reasoning) {
    const signed = { type: "signature_delta", signature: signature(request, reasoning) };
    yield* block({ type: "thinking", thinking: "" }, [...split("thinking_delta", "thinking", reasoning), signed]);
  }
  if (text) yield* block({ type: "text", text: "" }, split("text_delta", "text", text));
  for (const { id, name, args } of calls) {
    yield* block({ type: "tool_use", id, name, input: {} }, split("input_json_delta", "partial_json", args));
  }
  if (finish === "none") return;
  const reasons = { complete: calls.length ? "tool_use" : "end_turn", length: "max_tokens", refusal: "refusal" };
  const counts = usage && { output_tokens: usage.outputTokens };
  yield { type: "message_delta", delta: { stop_reason: reasons[finish] }, usage: counts };
  yield { type: "message_stop" };
}

const WRITERS = { openai: chat, "openai-responses": responses, anthropic };

export const eventsOf = (reply: FullReply, request: SeenRequest): string[] =>
  [...WRITERS[request.protocol](reply, request)].map(sse);
