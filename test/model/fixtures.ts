import { createModelClient } from "../../src/model/create-client.ts";
import { sse } from "../support/model-streams.ts";
import { API_KEY } from "../support/world.ts";

export const PROTOCOLS = ["openai", "openai-responses", "anthropic"] as const;

export const PROMPT = {
  system: "Be careful.",
  tools: [{ name: "Bash", description: "Runs a command.", parameters: { type: "object", properties: {} } }],
  hash: "prompt-one",
};

export const user = (text: string) => ({ role: "user", text });
export const result = (callId: string, text: string, more = {}) => ({ role: "tool", callId, text, ...more });
export const baseUrlOf = (origin: string, protocol: string) => (protocol === "anthropic" ? origin : `${origin}/v1`);

/** Gives a function that sends one request to a server. */
export async function connect({ origin }: { origin: string }, protocol = "openai", settings = {}) {
  const client = await createModelClient({
    protocol,
    baseUrl: baseUrlOf(origin, protocol),
    apiKey: API_KEY,
    apiKeyEnv: "SOME_KEY",
    model: "scripted",
    maxOutputTokens: null,
    temperature: null,
    reasoningEffort: null,
    idleMs: 100_000,
    ...settings,
  });
  return (messages = [user("Go")], { signal = new AbortController().signal, onDelta, ...request } = {}) =>
    client.complete({ prompt: PROMPT, messages, epoch: 0, acceptsImages: true, ...request }, { signal, onDelta });
}

export const STREAM = { "content-type": "text/event-stream" };

/** An answer of exactly these events. */
export const streams = (...events) => ({ status: 200, headers: STREAM, body: events.map(sse).join("") });
