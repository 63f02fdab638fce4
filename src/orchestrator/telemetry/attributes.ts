// Names and values from OpenTelemetry's semantic conventions for generative AI.
import type { Attributes } from "@opentelemetry/api";
import type { Endpoint } from "../../core/endpoint.ts";
import type { Usage } from "../../core/usage.ts";
import type { EventOf } from "../../journal/records.ts";

export function modelAttributes({ provider, protocol, model, baseUrl }: Endpoint): Attributes {
  const { hostname, port, protocol: scheme } = new URL(baseUrl);
  return {
    "gen_ai.provider.name": provider ?? (protocol === "anthropic" ? "anthropic" : "openai"),
    "gen_ai.request.model": model,
    ...(hostname && { "server.address": hostname, "server.port": Number(port || (scheme === "https:" ? 443 : 80)) }),
  };
}

export const usageAttributes = ({ inputTokens, outputTokens, cachedTokens, costUsd }: Usage): Attributes => ({
  "gen_ai.usage.input_tokens": inputTokens,
  "gen_ai.usage.output_tokens": outputTokens,
  "gen_ai.usage.cache_read.input_tokens": cachedTokens,
  "runtime.cost_usd": costUsd ?? undefined,
});

export function finishReason({ finish, message }: EventOf<"model.replied">): string {
  if (finish === "complete") return message.calls.length > 0 ? "tool_call" : "stop";
  return finish === "refusal" ? "content_filter" : "length";
}

export const waitAttributes = (waits: Record<string, number>): Attributes =>
  Object.fromEntries(Object.entries(waits).map(([cause, ms]) => [`runtime.wait_ms.${cause.replace(" ", "_")}`, ms]));

/** One message of text, in the conventions' JSON form. */
export const messagesOf = (role: "user" | "assistant", content: string, finish_reason?: string): string =>
  JSON.stringify([{ role, parts: [{ type: "text", content }], finish_reason }]);
