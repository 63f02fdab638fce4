// Anthropic Messages.
import { ChatAnthropic } from "@langchain/anthropic";
import type { Endpoint } from "../../core/endpoint.ts";
import { Fault, messageOf } from "../../core/fault.ts";
import type { AssistantMessage } from "../../core/messages.ts";
import type { Prompt } from "../client.ts";
import { type Dialect, isHostedAt } from "../dialect.ts";
import { exchangeFetch, UNUSED_KEY } from "../exchange.ts";
import { layOut } from "../reply-layout.ts";
import type { Input } from "../turns.ts";
import { readAnthropic } from "./reader.ts";

type Fields = NonNullable<ConstructorParameters<typeof ChatAnthropic>[0]>;
type Sdk = ReturnType<ChatAnthropic["createClient"]>;

const ROUTE = "/v1/messages";
const BREAKPOINT = { cache_control: { type: "ephemeral" } } as const;
const MIN_THINKING_TOKENS = 1024;
/** For the models that take a thinking budget and no effort. */
const THINKING_TOKENS: Record<string, number> = { minimal: MIN_THINKING_TOKENS, low: 4000, medium: 10_000 };
const HIGH_THINKING_TOKENS = 20_000;

/** The stock steps make several `Headers` objects for each request, and the first of them loads all of undici. */
function lightSdk(model: ChatAnthropic, baseURL: string): Sdk {
  const sdk = model.createClient({
    apiKey: UNUSED_KEY,
    baseURL,
    maxRetries: 0,
    logLevel: "off",
    openTelemetry: false,
    // limits.modelIdleSeconds alone says when a stream has stalled.
    streamIdleTimeout: null,
  });
  return Object.assign(sdk, {
    buildRequest: async ({ body, fetchOptions }: Parameters<Sdk["buildRequest"]>[0]) => ({
      req: { body, ...fetchOptions },
      url: baseURL,
      timeout: sdk.timeout,
    }),
    fetchWithTimeout: exchangeFetch,
  });
}

/** 4.5 for `claude-sonnet-4-5-20250929`. Zero for Claude 3 and for other makers' models. */
function claudeVersion(model: string): number {
  const [, major = 0, minor = 0] = /claude-[a-z]+-(\d)(?:[-.](\d)(?!\d))?/.exec(model) ?? [];
  return Number(`${major}.${minor}`);
}

function thinkingOf({
  model,
  reasoningEffort: effort,
  temperature,
}: Endpoint): Pick<Fields, "thinking" | "outputConfig"> {
  if (effort === "none") return { thinking: { type: "disabled" } };
  if (claudeVersion(model) < 4.6) {
    return effort
      ? { thinking: { type: "enabled", budget_tokens: THINKING_TOKENS[effort] ?? HIGH_THINKING_TOKENS } }
      : {};
  }
  // Thinking rules out a temperature, so whoever sets one has asked for none.
  if (effort === null && temperature !== null) return {};
  // Unless it is summarised, long thinking is silence, which cannot be told from a stall.
  const thinking = { type: "adaptive", display: "summarized" } as const;
  return effort ? { thinking, outputConfig: { effort } as Fields["outputConfig"] } : { thinking };
}

export function anthropicDialect(endpoint: Endpoint): Dialect {
  const { thinking, outputConfig } = thinkingOf(endpoint);
  const model = new ChatAnthropic({
    model: endpoint.model,
    temperature: endpoint.temperature ?? undefined,
    thinking,
    outputConfig,
    apiKey: UNUSED_KEY,
  });
  const sdk = lightSdk(model, endpoint.baseUrl);
  // The protocol requires a limit. LangChain's 4,096 for a model that it does not know is too few to write a file.
  const otherLimit = endpoint.model.startsWith("claude-3") ? model.maxTokens : 8192;
  const usualLimit = endpoint.maxOutputTokens ?? (claudeVersion(endpoint.model) >= 4 ? 32_000 : otherLimit);
  // Otherwise a long argument is held back until it is whole, which cannot be told from a stall either.
  const streaming = isHostedAt(endpoint, "api.anthropic.com") && { eager_input_streaming: true };

  function paramsOf({ tools }: Prompt): object {
    const specs = tools.map(({ name, description, parameters }) => ({
      name,
      description,
      input_schema: parameters,
      ...streaming,
    }));
    try {
      return model.invocationParams({ tools: specs.length > 0 ? specs : undefined });
    } catch (cause) {
      const remedy = "Change temperature or reasoningEffort, or set them to null.";
      throw new Fault("model_rejected", `${messageOf(cause)}.`, { cause, remedy });
    }
  }

  return {
    route: ROUTE,
    headers: { "anthropic-version": "2023-06-01", ...(endpoint.apiKey && { "x-api-key": endpoint.apiKey }) },
    listField: "messages",
    marksCache: true,
    bindsHistory: true,
    writePrompt: (prompt) => ({
      fields: {
        ...paramsOf(prompt),
        betas: undefined,
        max_tokens: undefined,
        thinking: undefined,
        // Tools come before the system prompt, so this breakpoint covers all that the tasks of a batch share.
        system: prompt.system ? [{ type: "text", text: prompt.system, ...BREAKPOINT }] : undefined,
      },
      items: [],
    }),
    writeOptions({ maxOutputTokens: limit = usualLimit }) {
      if (thinking?.type !== "enabled") return { max_tokens: limit, thinking };
      const budget_tokens = Math.min(thinking.budget_tokens, Math.floor(limit * 0.75));
      return {
        max_tokens: limit,
        thinking: budget_tokens < MIN_THINKING_TOKENS ? undefined : { ...thinking, budget_tokens },
      };
    },
    writeInput,
    writeReply,
    send: (body, exchange) => sdk.post(ROUTE, { body, stream: true, fetchOptions: { exchange } as object }),
    read: readAnthropic,
  };
}

const textBlock = (text: string): object => ({ type: "text", text });

/** The last input writes the cache. The one before finds it, even when more blocks came since than the lookup spans. */
function writeInput({ results, text }: Input, isRecent: boolean): object[] {
  const content: object[] = results.map((result) => {
    const images = result.images.map(({ mediaType: media_type, base64: data }) => ({
      type: "image",
      source: { type: "base64", media_type, data },
    }));
    return {
      type: "tool_result",
      tool_use_id: result.callId,
      content: images.length > 0 ? [textBlock(result.text), ...images] : result.text,
      is_error: result.isError || undefined,
    };
  });
  if (text) content.push(textBlock(text));
  if (isRecent) content.push({ ...content.pop(), ...BREAKPOINT });
  return [{ role: "user", content }];
}

const writeReply = (reply: AssistantMessage, native: unknown): object[] => [
  {
    role: "assistant",
    content: layOut(reply, native, { text: textBlock, call: (call) => ({ type: "tool_use", ...call }) }),
  },
];
