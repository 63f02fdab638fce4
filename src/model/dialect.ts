import type { Endpoint } from "../core/endpoint.ts";
import type { AssistantMessage } from "../core/messages.ts";
import type { ModelRequest, Prompt } from "./client.ts";
import type { Draft } from "./draft.ts";
import type { Exchange } from "./exchange.ts";
import type { Input } from "./turns.ts";

/** What differs between protocols, for one endpoint. The rest of a request's life is the same for all. */
export interface Dialect {
  /** Added to the base URL. */
  route: string;
  headers: Record<string, string>;
  /** The field of the body that lists the conversation. */
  listField: string;
  /** The fields and leading list items that depend on the prompt alone. */
  writePrompt(prompt: Prompt): { fields: object; items: object[] };
  /** The fields that can differ between two requests with one prompt. */
  writeOptions(request: ModelRequest): object;
  /** `isRecent` holds for the last two inputs, where `marksCache` is set. */
  writeInput(input: Input, isRecent: boolean): object[];
  /** `native` is what `read` kept for this reply, or undefined if it must not go to this model now. */
  writeReply(reply: AssistantMessage, native: unknown): object[];
  marksCache?: boolean;
  /** Whether signed reasoning is valid only after the very prompt and history that it was written for. */
  bindsHistory?: boolean;
  /** Sends a written body through the LangChain model, and gives the reply's raw events. */
  send(body: Buffer, exchange: Exchange): Promise<AsyncIterable<unknown>>;
  /** Makes the reader of one reply's events. It throws a `StreamError` for an event that reports one. */
  read(draft: Draft): (event: never) => void;
  /** Stops asking for an extra that the provider has refused. True if the request is worth sending again. */
  adaptTo?(refusal: string): boolean;
}

export const isHostedAt = ({ baseUrl }: Endpoint, domain: string): boolean =>
  `.${new URL(baseUrl).hostname}`.endsWith(`.${domain}`);
