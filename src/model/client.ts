import type { FaultData } from "../core/fault.ts";
import type { AssistantMessage, Message } from "../core/messages.ts";
import type { Tokens } from "../core/usage.ts";

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema of type object. */
  parameters: Record<string, unknown>;
}

/** The part of a request that is the same for every step, and for every task of a batch. */
export interface Prompt {
  system: string;
  tools: readonly ToolSpec[];
  /** A hash of both. */
  hash: string;
}

export interface ModelRequest {
  prompt: Prompt;
  /** Messages are never changed, and stay the same objects from one step to the next. */
  messages: readonly Message[];
  /** Changes whenever earlier history does, as in a compaction. Signed thinking from another epoch is void. */
  epoch: number;
  /** Overrides the endpoint's, when a budget or a summary needs a cap. */
  maxOutputTokens?: number;
  /** False replaces any images in the history with a note. */
  acceptsImages: boolean;
}

export interface Delta {
  kind: "text" | "reasoning";
  text: string;
}

/** One limit as the provider's headers state it. */
export interface RateWindow {
  limit?: number;
  remaining: number;
  resetMs: number;
}

export interface RateHeaders {
  retryAfterMs?: number;
  requests?: RateWindow;
  tokens?: RateWindow;
}

/**
 * One request's outcome. A failure's code decides what follows: `model_unavailable` and `model_rate_limited` are
 * retried, `model_overflow` compacts, `model_auth` and `model_quota` stop all users of the key, the rest end the turn.
 */
export type Attempt =
  | {
      ok: true;
      /** Call ids are as the provider gave them: they may be empty or repeat. */
      message: AssistantMessage;
      /** Estimated when the provider reports none. */
      tokens: Tokens;
      finish: "complete" | "length" | "refusal";
      rate?: RateHeaders;
    }
  | {
      ok: false;
      fault: FaultData;
      /** What a stream that broke or was aborted part-way may have been billed for. */
      tokens?: Tokens;
      rate?: RateHeaders;
    };

export interface ModelClient {
  /** Sends one request and never retries it unchanged. Never rejects: an abort comes back as the code `cancelled`. */
  complete(request: ModelRequest, options: { signal: AbortSignal; onDelta?: (delta: Delta) => void }): Promise<Attempt>;
}
