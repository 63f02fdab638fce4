import type { Endpoint } from "../core/endpoint.ts";
import type { Message } from "../core/messages.ts";
import type { RecordedReply } from "../journal/recording.ts";
import type { Attempt, Delta, ModelRequest, Prompt } from "../model/client.ts";

/** Where an agent stands. It follows from the journal, so the loop can start at any of them, on any thread. */
export type Position = "model" | "tools" | "review" | "compact" | "end";

/** What stays the same throughout a run of the loop. */
export interface Briefing {
  position: Position;
  endpoint: Endpoint;
  prompt: Prompt;
  acceptsImages: boolean;
  /** Under --replay, the replies still to come. */
  recorded?: RecordedReply[];
}

/** Leave to send one request, with what the loop's copy of the chain lacks. */
export interface Admission {
  epoch: number;
  /** The copy is cut to this length, and `messages` added. */
  from: number;
  messages: Message[];
  maxOutputTokens?: number;
}

/**
 * All that the loop knows of the world: direct calls on the main thread, messages from a worker.
 * Nothing here rejects. When the turn must end, the host keeps the reason and answers `undefined` or "end".
 */
export interface AgentHost {
  /** Waits until the governor and the budget allow a request. Steering joins the chain here. */
  admit(): Promise<Admission | undefined>;
  /** The same for a compaction, whose whole request the host writes. */
  admitSummary(): Promise<ModelRequest | undefined>;
  /** Hands in the outcome of the request last admitted. */
  settle(attempt: Attempt): void;
  /** Runs the calls that have no result, as far as the first that needs a person's answer. */
  act(): Promise<Position>;
  /** Puts that question, and waits for the answer to be recorded. */
  ask(): Promise<Position>;
  /** Present where someone watches the reply as it streams. */
  stream?(delta: Delta): void;
}
