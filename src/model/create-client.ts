import type { Endpoint, Protocol } from "../core/endpoint.ts";
import type { ModelClient } from "./client.ts";
import type { Dialect } from "./dialect.ts";
import { streamingClient } from "./streaming-client.ts";

const MAX_CLIENTS = 32;

/** Loaded on first use, so that nobody pays for a protocol that they do not speak. */
const DIALECTS: Record<Protocol, (endpoint: Endpoint) => Promise<Dialect>> = {
  openai: async (endpoint) => (await import("./chat/dialect.ts")).chatDialect(endpoint),
  "openai-responses": async (endpoint) => (await import("./responses/dialect.ts")).responsesDialect(endpoint),
  anthropic: async (endpoint) => (await import("./anthropic/dialect.ts")).anthropicDialect(endpoint),
};

const clients = new Map<string, Promise<ModelClient>>();

/** Cheap to call for each agent: all that use one endpoint on a thread share a client and its connections. */
export function createModelClient(endpoint: Endpoint): Promise<ModelClient> {
  const key = JSON.stringify(endpoint);
  let client = clients.get(key);
  if (!client) {
    client = DIALECTS[endpoint.protocol](endpoint).then((dialect) => streamingClient(endpoint, dialect));
    if (clients.size >= MAX_CLIENTS) clients.clear();
    clients.set(key, client);
  }
  return client;
}
