// One POST on node:http, which costs far less to load and to call than the built-in fetch.
import { Agent, type ClientRequest, type IncomingHttpHeaders, request } from "node:http";
import type { Readable } from "node:stream";
import { urlToHttpOptions } from "node:url";
import { deferred } from "../core/waiting.ts";

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Readable;
}

export interface Posting {
  response: Promise<HttpResponse>;
  /** Drops the connection, at any stage. */
  abort(): void;
}

export type Post = (body: Buffer) => Posting;

/** Connections outlast a tool call, and a whole batch keeps its own. `timeout` closes only those not in use. */
const POOL = { keepAlive: true, maxFreeSockets: 1024, timeout: 30_000 };

async function direct(url: URL, headers: Record<string, string>): Promise<Post> {
  const client = url.protocol === "https:" ? await import("node:https") : { Agent, request };
  const options = { ...urlToHttpOptions(url), method: "POST", headers };
  const pool = new client.Agent(POOL);
  // The body is let go once it cannot be needed again: with hundreds of replies streaming, that is much memory.
  return (body: Buffer | undefined) => {
    const { promise: response, resolve, reject } = deferred<HttpResponse>();
    let outgoing: ClientRequest;
    function send(agent: Agent | false): void {
      outgoing = client.request({ ...options, agent });
      outgoing.on("response", (incoming) => {
        body = undefined;
        resolve({ status: incoming.statusCode ?? 0, headers: incoming.headers, body: incoming });
      });
      // A kept connection may have been closed before the request reached it: llama.cpp closes after every stream.
      outgoing.on("error", (error) => (body && outgoing.reusedSocket ? send(false) : reject(error)));
      outgoing.end(body);
    }
    send(pool);
    function abort(): void {
      body = undefined;
      outgoing.destroy();
    }
    return { response, abort };
  };
}

async function proxied(url: URL, headers: Record<string, string>, proxyUrl: string): Promise<Post> {
  const undici = await import("undici");
  // Plain HTTP is forwarded, not tunnelled, as curl does it: many proxies allow tunnels to port 443 alone.
  const dispatcher = new undici.ProxyAgent({ uri: proxyUrl, proxyTunnel: false });
  // The exchange has its own idle limit.
  const options = { method: "POST", headers, dispatcher, headersTimeout: 0, bodyTimeout: 0 } as const;
  return (body) => {
    const controller = new AbortController();
    const response = undici
      .request(url, { ...options, body, signal: controller.signal })
      .then((incoming) => ({ status: incoming.statusCode, headers: incoming.headers, body: incoming.body }))
      .catch((error: Error) => {
        // Undici reports a refused tunnel as an abort, which the SDKs would take for the end of a stream.
        throw error.name === "AbortError" ? new Error(error.message) : error;
      });
    return { response, abort: () => controller.abort() };
  };
}

export const connect = (url: URL, headers: Record<string, string>, proxyUrl?: string): Promise<Post> =>
  proxyUrl ? proxied(url, headers, proxyUrl) : direct(url, headers);
