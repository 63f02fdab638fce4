import { StreamError } from "./faults.ts";
import type { HttpResponse, Post, Posting } from "./http.ts";

/** Several times the longest reply that any model writes, in its wordiest encoding. */
const MAX_STREAM_BYTES = 256 * 1024 * 1024;
const MAX_OPENING_BYTES = 64 * 1024;
/** The SDKs copy the rest of a chunk for each event in it, so they get chunks of about this size. */
const PIECE_BYTES = 512;
/** How long a server may take to end a response after its last event, before the connection is given up. */
const DRAIN_MS = 1000;
const END_OF_EVENT = Buffer.from("\n\n");
const END_OF_CHAT = /data: ?\[DONE\]\r?\n\s*$/;

/** Never sent. Given a key, the libraries look for none in the environment or the home folder. */
export const UNUSED_KEY = "unused";

/** The SDKs are told of no failing status, since they would drop parts of the provider's answer. */
const OPENED = { ok: true, status: 200, headers: new Map<string, string>() };

/**
 * The `fetch` that the SDKs are given. The address and headers are the exchange's own, so that nothing that an SDK
 * finds in this process's environment can reach the provider.
 */
export async function exchangeFetch(_url: unknown, init: unknown): Promise<Response> {
  const { exchange, body } = init as { exchange: Exchange; body: Buffer };
  return { ...OPENED, body: exchange.send(body) } as unknown as Response;
}

/** One request and its response, as the bytes that an SDK reads its events from. */
export class Exchange {
  response: HttpResponse | undefined;
  /** Why it was aborted. The SDKs pass off an aborted stream as one that ended. */
  abortReason: unknown;
  private readonly post: Post;
  private posting: Posting | undefined;
  private opening: Buffer[] | undefined = [];

  constructor(post: Post) {
    this.post = post;
  }

  /** The start of a response that held no events. */
  get otherText(): string {
    return Buffer.concat(this.opening ?? []).toString();
  }

  sawEvent(): void {
    this.opening = undefined;
  }

  /** A failure comes out of the reading. */
  send(body: Buffer): AsyncIterable<Buffer> {
    if (!this.abortReason) this.posting = this.post(body);
    this.posting?.response.catch(() => {});
    return this.pieces();
  }

  abort(reason: unknown): void {
    this.abortReason ??= reason;
    this.posting?.abort();
  }

  private async *pieces(): AsyncGenerator<Buffer> {
    if (!this.posting) return;
    this.response = await this.posting.response;
    const { body } = this.response;
    let bytes = 0;
    try {
      for await (const chunk of body.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
        if (bytes < MAX_OPENING_BYTES) this.opening?.push(chunk);
        bytes += chunk.length;
        if (bytes > MAX_STREAM_BYTES) throw new StreamError("The reply does not end.");
        for (let start = 0, end = 0; start < chunk.length; start = end) {
          const boundary = chunk.indexOf(END_OF_EVENT, start + PIECE_BYTES);
          end = boundary < 0 ? chunk.length : boundary + END_OF_EVENT.length;
          yield chunk.subarray(start, end);
        }
        if (END_OF_CHAT.test(chunk.toString("latin1", chunk.length - 20))) return;
      }
      // Some servers leave out the blank line after their last event.
      yield END_OF_EVENT;
    } finally {
      if (!body.destroyed) {
        const timer = setTimeout(() => this.posting?.abort(), DRAIN_MS).unref();
        body
          .on("error", () => {})
          .once("close", () => clearTimeout(timer))
          .resume();
      }
    }
  }
}
