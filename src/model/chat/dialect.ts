// OpenAI chat completions, which most other providers and servers speak too.
import { ChatOpenAICompletions } from "@langchain/openai";
import type { Endpoint } from "../../core/endpoint.ts";
import type { AssistantMessage } from "../../core/messages.ts";
import { type Dialect, isHostedAt } from "../dialect.ts";
import {
  bearer,
  cacheKeyOf,
  createSdk,
  functionTools,
  isOpenAiReasoner,
  modelFields,
  sendOptions,
} from "../openai-sdk.ts";
import { dataUrl, type Input, toJson } from "../turns.ts";
import { type ChatNative, readChat } from "./reader.ts";

/** What Gemini takes in place of a signature, on a call that another model made. */
const UNSIGNED = { google: { thought_signature: "skip_thought_signature_validator" } };

export function chatDialect(endpoint: Endpoint): Dialect {
  const model = new ChatOpenAICompletions(modelFields(endpoint));
  model.client = createSdk();
  const isOpenAi = isHostedAt(endpoint, "api.openai.com");
  const isGemini = isHostedAt(endpoint, "googleapis.com");
  const isDeepSeek = endpoint.provider === "deepseek" || isHostedAt(endpoint, "deepseek.com");
  const cachesOnRequest = endpoint.provider === "openrouter" && endpoint.model.startsWith("anthropic/");
  const limitField = isOpenAi || isOpenAiReasoner(endpoint.model) ? "max_completion_tokens" : "max_tokens";

  function writeReply({ text, reasoning, calls }: AssistantMessage, data: unknown): object[] {
    const native = data as ChatNative | undefined;
    const toolCalls = calls.map(({ id, name, input }, index) => ({
      id,
      type: "function",
      function: { name, arguments: toJson(input) },
      extra_content: native?.extras?.[index] ?? (isGemini && !native ? UNSIGNED : undefined),
    }));
    const message = {
      role: "assistant",
      content: text || null,
      tool_calls: calls.length > 0 ? toolCalls : undefined,
      // DeepSeek wants the field on earlier replies, whichever model wrote them.
      reasoning_content: isDeepSeek ? "" : undefined,
      reasoning_details: native?.details,
      ...(native?.field && !native.details && { [native.field]: reasoning }),
    };
    return [message];
  }

  return {
    route: "/chat/completions",
    headers: bearer(endpoint),
    listField: "messages",
    writePrompt: (prompt) => ({
      fields: {
        ...model.invocationParams({ tools: functionTools(prompt) }),
        reasoning_effort: endpoint.reasoningEffort ?? undefined,
        cache_control: cachesOnRequest ? { type: "ephemeral" } : undefined,
      },
      items: prompt.system ? [{ role: "system", content: prompt.system }] : [],
    }),
    writeOptions: (request) => ({
      [limitField]: request.maxOutputTokens ?? endpoint.maxOutputTokens ?? undefined,
      // Other servers may refuse a field that they do not know.
      prompt_cache_key: isOpenAi ? cacheKeyOf(request) : undefined,
    }),
    writeInput,
    writeReply,
    send: (body, exchange) =>
      model.completionWithRetry({ model: endpoint.model, messages: [], stream: true }, sendOptions(body, exchange)),
    read: readChat,
  };
}

function writeInput({ results, text }: Input): object[] {
  const items: object[] = results.map((result) => ({
    role: "tool",
    tool_call_id: result.callId,
    content: result.text,
  }));
  // A tool message cannot hold an image here, so the images follow in a user message.
  const parts: object[] = results.flatMap(({ callId, images }) =>
    images.flatMap((image) => [
      { type: "text", text: `Image from call ${callId}:` },
      { type: "image_url", image_url: { url: dataUrl(image) } },
    ]),
  );
  if (parts.length > 0) items.push({ role: "user", content: text ? [...parts, { type: "text", text }] : parts });
  else if (text) items.push({ role: "user", content: text });
  return items;
}
