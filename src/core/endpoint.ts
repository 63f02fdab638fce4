export type Protocol = "openai" | "openai-responses" | "anthropic";

/** USD a million tokens. */
export interface Price {
  input: number;
  output: number;
  cachedInput?: number;
  cacheWrite?: number;
  /** Where long prompts cost more: the lower price for a prompt of at most `upToTokens`. */
  shortPrompt?: { upToTokens: number; price: Price };
}

/** All that is needed to call one model. It holds a key, so it goes to worker threads but never to disk or clients. */
export interface Endpoint {
  /** The preset's name, when one applies. */
  provider?: string;
  protocol: Protocol;
  /** Normalised: the protocol's client only adds its route. */
  baseUrl: string;
  apiKey?: string;
  /** The variable that the key came from, or was looked for in, for messages. */
  apiKeyEnv: string;
  model: string;
  /** Null leaves the choice to the provider, where the protocol allows that. */
  maxOutputTokens: number | null;
  temperature: number | null;
  reasoningEffort: string | null;
  idleMs: number;
  /** From the client's HTTPS_PROXY or HTTP_PROXY, once NO_PROXY has been applied. */
  proxyUrl?: string;
}

/** What is known of a model, from settings and the bundled table. */
export interface ModelFacts {
  contextTokens: number;
  price?: Price;
  acceptsImages: boolean;
}
