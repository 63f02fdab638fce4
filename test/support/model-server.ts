// A scripted model on loopback that speaks all three protocols. It needs no test runner, so benchmarks use it too.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { readRequest, type SeenRequest } from "./model-requests.ts";
import { eventsOf, type FullReply } from "./model-streams.ts";

export interface Reply {
  text?: string;
  reasoning?: string;
  /** A string of `args` is sent as it is. */
  calls?: { name: string; args: object | string; id?: string }[];
  /** By default about a token for four characters. Null reports none. */
  usage?: Partial<FullReply["usage"]>;
  /** "none" closes the stream with no end marker. */
  finish?: FullReply["finish"];
  headers?: Record<string, string>;
  /** The size of each streamed piece. */
  chunkChars?: number;
}

export interface HttpAnswer {
  status: number;
  headers?: Record<string, string>;
  /** Anything but a string is sent as JSON. */
  body?: unknown;
}

/** A function gets the raw response, to stall it, drop it or write to it by hand. */
export type Answer = Reply | HttpAnswer | ((response: ServerResponse, request: SeenRequest) => void);
export type Script = Answer[] | ((request: SeenRequest) => Answer | undefined | Promise<Answer | undefined>);

export const says = (text: string): Reply => ({ text });
export const callsAll = (...all: [name: string, args: object | string][]): Reply => ({
  calls: all.map(([name, args]) => ({ name, args })),
});
export const calls = (name: string, args: object | string = {}): Reply => callsAll([name, args]);

const ROUTES: Record<string, SeenRequest["protocol"]> = {
  "/v1/chat/completions": "openai",
  "/v1/responses": "openai-responses",
  "/v1/messages": "anthropic",
};

function sendHttp(response: ServerResponse, { status, headers, body }: HttpAnswer) {
  const isText = typeof body === "string";
  response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json", ...headers });
  response.end(isText ? body : JSON.stringify(body ?? { error: { message: `Scripted status ${status}` } }));
}

/** `keepRequests: false` leaves `requests` empty, for long runs. */
export async function serveModel(script: Script, { keepRequests = true } = {}) {
  const requests: SeenRequest[] = [];
  /** Each request that was invalid or unscripted, and each error that the script threw. */
  const problems: string[] = [];
  let answered = 0;
  let callCount = 0;

  function sendReply(response: ServerResponse, reply: Reply, request: SeenRequest, requestChars: number) {
    const { text = "", reasoning = "", finish = "complete", chunkChars = 64 } = reply;
    const calls = (reply.calls ?? []).map(({ name, args, id = `call_${++callCount}` }) => ({
      id,
      name,
      args: typeof args === "string" ? args : JSON.stringify(args),
    }));
    const replyChars = calls.reduce((sum, { args }) => sum + args.length, text.length + reasoning.length);
    const estimate = { inputTokens: Math.ceil(requestChars / 4), outputTokens: Math.ceil(replyChars / 4) };
    const usage = reply.usage === null ? null : { ...estimate, cachedTokens: 0, ...reply.usage };
    response.writeHead(200, { "content-type": "text/event-stream", ...reply.headers });
    response.end(eventsOf({ text, reasoning, calls, usage, finish, chunkChars }, request).join(""));
  }

  async function answer(incoming: IncomingMessage, response: ServerResponse) {
    const { url = "", headers } = incoming;
    // A client that is killed while it sends is no fault of the conversation's.
    const text = await readText(incoming).catch(() => undefined);
    if (text === undefined) return;
    const protocol = ROUTES[url.split("?")[0]];
    if (!protocol) return sendHttp(response, { status: 404, body: "404 page not found" });
    const request = { ...readRequest(protocol, text), url, headers };
    if (keepRequests) requests.push(request);
    const next = Array.isArray(script) ? script[answered++] : await script(request);
    if (!next) throw new Error(`Unscripted request, ending with ${JSON.stringify(request.messages.at(-1))}`);
    if (typeof next === "function") await next(response, request);
    else if ("status" in next) sendHttp(response, next);
    else sendReply(response, next, request, text.length);
  }

  const server = createServer({ keepAliveTimeout: 60_000 }, (incoming, response) => {
    answer(incoming, response).catch(({ message }) => {
      problems.push(message);
      if (response.headersSent) response.destroy();
      else sendHttp(response, { status: 400, body: { error: { type: "invalid_request_error", message } } });
    });
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  async function close() {
    const closed = once(server.close(), "close");
    server.closeAllConnections();
    await closed;
  }
  return { origin, baseUrl: `${origin}/v1`, requests, problems, close };
}
export type ScriptedModel = Awaited<ReturnType<typeof serveModel>>;
