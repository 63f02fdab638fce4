// OpenAI Responses, with nothing stored at the provider: reasoning travels back and forth encrypted.
import { ChatOpenAIResponses } from "@langchain/openai";
import type { Endpoint } from "../../core/endpoint.ts";
import type { AssistantMessage } from "../../core/messages.ts";
import type { Dialect } from "../dialect.ts";
import {
  bearer,
  cacheKeyOf,
  createSdk,
  functionTools,
  isOpenAiReasoner,
  modelFields,
  sendOptions,
} from "../openai-sdk.ts";
import { layOut } from "../reply-layout.ts";
import { dataUrl, type Input, toJson } from "../turns.ts";
import { readResponses } from "./reader.ts";

/** The API refuses a lower `max_output_tokens`. */
const MIN_OUTPUT_TOKENS = 16;

export function responsesDialect(endpoint: Endpoint): Dialect {
  const model = new ChatOpenAIResponses({ ...modelFields(endpoint), zdrEnabled: true });
  model.client = createSdk();
  const effort = endpoint.reasoningEffort ?? undefined;
  // A model that does not reason refuses both `reasoning` and `include`.
  const reasons = effort !== undefined || isOpenAiReasoner(endpoint.model);
  let summary: "auto" | undefined = "auto";

  return {
    route: "/responses",
    headers: bearer(endpoint),
    listField: "input",
    writePrompt: (prompt) => ({
      fields: {
        // Strict mode, the default here, would make every optional parameter required.
        ...model.invocationParams({ tools: functionTools(prompt), strict: false }),
        instructions: prompt.system || undefined,
        include: reasons ? ["reasoning.encrypted_content"] : undefined,
      },
      items: [],
    }),
    writeOptions(request) {
      const limit = request.maxOutputTokens ?? endpoint.maxOutputTokens;
      return {
        max_output_tokens: limit === null ? undefined : Math.max(limit, MIN_OUTPUT_TOKENS),
        reasoning: reasons ? { effort, summary } : undefined,
        prompt_cache_key: cacheKeyOf(request),
      };
    },
    writeInput,
    writeReply,
    send: (body, exchange) =>
      model.completionWithRetry({ model: endpoint.model, stream: true }, sendOptions(body, exchange)),
    read: readResponses,
    adaptTo(refusal) {
      // Only organisations that OpenAI has verified get summaries, and nothing else tells which those are.
      if (!/reasoning(\.summary| summaries)/.test(refusal)) return false;
      summary = undefined;
      return true;
    },
  };
}

function writeInput({ results, text }: Input): object[] {
  const items: object[] = results.map((result) => {
    const images = result.images.map((image) => ({ type: "input_image", image_url: dataUrl(image), detail: "auto" }));
    const output = images.length > 0 ? [{ type: "input_text", text: result.text }, ...images] : result.text;
    return { type: "function_call_output", call_id: result.callId, output };
  });
  return text ? [...items, { role: "user", content: text }] : items;
}

const writeReply = (reply: AssistantMessage, native: unknown): object[] =>
  layOut(reply, native, {
    text: (text) => ({ type: "message", role: "assistant", content: [{ type: "output_text", text }] }),
    call: ({ id, name, input }) => ({ type: "function_call", call_id: id, name, arguments: toJson(input) }),
  });
