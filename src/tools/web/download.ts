// One GET, sent only to addresses that were checked.
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { Agent, type Dispatcher, fetch, ProxyAgent } from "undici";
import { abortable } from "../../core/waiting.ts";
import { hostOf, isPrivateHost } from "../../permissions/private-address.ts";
import { proxyFor } from "../../settings/proxy.ts";
import { refusal } from "../refusal.ts";
import type { Caller } from "../tool.ts";

/** After decompression. */
export const MAX_BODY_BYTES = 5_000_000;

const HEADERS = { accept: "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5", "user-agent": "runtime" };

export interface Download {
  status: number;
  location: string | null;
  contentType: string;
  body: Buffer;
  isCut: boolean;
}

/**
 * Refuses a name that leads to a private address which no rule names. A rule for the name is not enough: its owner
 * can point it anywhere after the user has said "always".
 */
export function checkAddresses(host: string, addresses: readonly LookupAddress[], policy: Caller["policy"]): void {
  for (const { address, family } of addresses) {
    const target = hostOf(`http://${family === 6 ? `[${address.split("%")[0]}]` : address}`);
    const isOwnMachine = isPrivateHost(host) && /^(127\.|\[::1\])/.test(target);
    if (!isPrivateHost(target) || isOwnMachine || policy.namesHost(target)) continue;
    throw refusal(
      `${host} leads to the private address ${target}, so it was not contacted.`,
      `The user could allow it with the rule WebFetch(domain:${target}).`,
    );
  }
}

async function dispatcherFor(url: URL, { env, policy }: Caller): Promise<Dispatcher> {
  const host = hostOf(url.href);
  const proxy = proxyFor(url.href, env);
  // An address in the URL itself was judged with the URL. Behind a proxy, only the proxy may know a name.
  const addresses = isIP(host.replace(/^\[|\]$/g, ""))
    ? []
    : await lookup(url.hostname, { all: true }).catch((error) => (proxy ? [] : Promise.reject(error)));
  checkAddresses(host, addresses, policy);
  if (proxy) return new ProxyAgent({ uri: proxy, proxyTunnel: false });
  // A second look-up could give another answer.
  return new Agent({ connect: { autoSelectFamily: true, lookup: (_name, _options, done) => done(null, addresses) } });
}

/** Follows no redirect. */
export async function download(url: URL, caller: Caller, signal: AbortSignal): Promise<Download> {
  const dispatcher = await abortable(dispatcherFor(url, caller), signal);
  try {
    const response = await fetch(url, { dispatcher, signal, headers: HEADERS, redirect: "manual" });
    const { status, headers } = response;
    const location = status >= 300 && status < 400 ? headers.get("location") : null;
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of (!location && response.body) || []) {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > MAX_BODY_BYTES) break;
    }
    const body = Buffer.concat(chunks, Math.min(bytes, MAX_BODY_BYTES));
    return { status, location, contentType: headers.get("content-type") ?? "", body, isCut: bytes > MAX_BODY_BYTES };
  } finally {
    await dispatcher.destroy();
  }
}
