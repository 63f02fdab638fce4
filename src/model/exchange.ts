import { StringDecoder } from "node:string_decoder";
import { createParser } from "eventsource-parser";
import { deferred } from "../core/waiting.ts";
import { StreamError } from "./faults.ts";
import type { HttpResponse, Post, Posting } from "./http.ts";

/** Several times the longest reply that any model writes, in its wordiest encoding. */
const MAX_STREAM_CHARS = 256 * 1024 * 1024;
const MAX_OTHER_CHARS = 64 * 1024;
/** How long a server may take to end a response after its last event, before the connection is given up. */
const DRAIN_MS = 1000;

/** Never sent. Given a key, the libraries look for none in the environment or the home folder. */
export const UNUSED_KEY = "unused";

/** What the SDKs need of a `Response`. They see no failure, since they would drop parts of the provider's answer. */
const OPENED = { ok: true, status: 200, headers: new Map<string, string>() };

/**
 * The `fetch` that the SDKs are given. It sends the exchange's own address, headers and bytes, so nothing that an
 * SDK finds in this process's environment can reach the provider.
 */
export async function exchangeFetch(_url: unknown, init: unknown): Promise<Response> {
  await (init as { exchange: Exchange }).exchange.open();
  return OPENED as unknown as Response;
}

/**
 * One request and its response. The events are read here, since the SDKs' decoders take about ten times the CPU, more
 * for a large event, and pass off a stream that was aborted as one that ended.
 */
export class Exchange {
  response: HttpResponse | undefined;
  /** The start of a response that held no events. */
  otherText = "";
  /** Settles when the response has ended, or rejects with why the exchange did. */
  readonly #ended = deferred();
  readonly #post: Post;
  #body: Buffer | undefined;
  #posting: Posting | undefined;

  constructor(post: Post, body: Buffer) {
    this.#post = post;
    this.#body = body;
    this.#ended.promise.catch(() => {});
  }

  /** Never rejects: a failure comes out of `read`. */
  async open(): Promise<void> {
    try {
      if (!this.#body) return;
      this.#posting = this.#post(this.#body);
      this.#body = undefined;
      this.response = await Promise.race([this.#posting.response, this.#ended.promise as Promise<never>]);
      this.response.body.on("error", this.#ended.reject);
    } catch (error) {
      this.#ended.reject(error);
    }
  }

  abort(reason: unknown): void {
    this.#ended.reject(reason);
    this.#body = undefined;
    this.#posting?.abort();
  }

  /** Hands over each event's data until `onData` returns true or the response ends. */
  read(onData: (data: string) => boolean): Promise<void> {
    const body = this.response?.body;
    let chars = 0;
    let hasEvents = false;
    let isDone = false;
    const parser = createParser({
      onEvent: ({ data }) => {
        hasEvents = true;
        isDone ||= data !== "" && onData(data);
      },
    });
    const feed = (text: string): void => {
      try {
        chars += text.length;
        if (chars > MAX_STREAM_CHARS) throw new StreamError("The reply does not end.");
        parser.feed(text);
        this.otherText = hasEvents ? "" : this.otherText + text.slice(0, MAX_OTHER_CHARS - this.otherText.length);
      } catch (error) {
        this.abort(error);
      }
    };
    // Not `setEncoding`, which the body of a proxied response ignores.
    const decoder = new StringDecoder();
    body?.on("data", (bytes: Buffer) => {
      if (isDone) return;
      feed(decoder.write(bytes));
      if (!isDone) return;
      this.#ended.resolve();
      const timer = setTimeout(() => this.#posting?.abort(), DRAIN_MS).unref();
      body.once("close", () => clearTimeout(timer));
    });
    body?.on("end", () => {
      // Some servers leave out the blank line after their last event.
      if (!isDone) feed("\n\n");
      this.#ended.resolve();
    });
    return this.#ended.promise;
  }
}
