// What the two OpenAI protocols share.
import { OpenAI } from "openai";
import type { Endpoint } from "../core/endpoint.ts";
import { hashOf } from "../core/text.ts";
import type { ModelRequest, Prompt } from "./client.ts";
import { type Exchange, exchangeFetch, UNUSED_KEY } from "./exchange.ts";

type Build = OpenAI["buildRequest"];

/** The stock method makes eight `Headers` objects for each request, and the first of them loads all of undici. */
class LightOpenAI extends OpenAI {
  override async buildRequest({ path, method, body, fetchOptions }: Parameters<Build>[0]): ReturnType<Build> {
    return {
      req: { method, body, ...fetchOptions } as unknown as Awaited<ReturnType<Build>>["req"],
      url: path,
      timeout: this.timeout,
    };
  }
}

export const modelFields = ({ model, baseUrl, temperature }: Endpoint) => ({
  model,
  temperature: temperature ?? undefined,
  apiKey: UNUSED_KEY,
  configuration: { baseURL: baseUrl },
  streaming: true,
  maxRetries: 0,
});

export const createSdk = (): OpenAI =>
  new LightOpenAI({ apiKey: UNUSED_KEY, fetch: exchangeFetch, maxRetries: 0, logLevel: "off" });

/** `body` stands in for the call's parameters, which the SDK would serialise whole at every step. */
export const sendOptions = (body: Buffer, exchange: Exchange): OpenAI.RequestOptions => ({
  body,
  fetchOptions: { exchange } as object,
});

export const bearer = ({ apiKey }: Endpoint): Record<string, string> =>
  apiKey ? { authorization: `Bearer ${apiKey}` } : {};

export const functionTools = ({ tools }: Prompt) =>
  tools.map(({ name, description, parameters }) => ({
    type: "function" as const,
    function: { name, description, parameters },
  }));

/** By name, with or without a gateway's prefix. LangChain's own list stops at gpt-5. */
export const isOpenAiReasoner = (model: string): boolean => /(^|\/)(o\d|codex|gpt-[5-9](?!.*-chat))/.test(model);

/**
 * One key for each conversation. OpenAI spreads a key's requests over more machines past about 15 a minute, so a key
 * for a whole batch would trade the cache of each long history for that of the short shared prompt.
 */
export const cacheKeyOf = ({ prompt, messages }: ModelRequest): string =>
  hashOf(prompt.hash + (messages[0]?.text ?? "")).slice(0, 32);
