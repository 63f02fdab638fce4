import type { FetchLike } from "@modelcontextprotocol/client";
import type { ProxyAgent } from "undici";
import type { Environment } from "../launcher/command.ts";
import { proxyFor } from "../settings/proxy.ts";

const proxies = new Map<string, ProxyAgent>();

/** A fetch that honours the client's proxy variables, for each address by itself. */
export const proxiedFetch =
  (env: Environment): FetchLike =>
  async (address, init) => {
    const proxy = proxyFor(String(address), env);
    if (!proxy) return fetch(address, init);
    const undici = await import("undici");
    const dispatcher = proxies.get(proxy) ?? new undici.ProxyAgent({ uri: proxy, proxyTunnel: false });
    proxies.set(proxy, dispatcher);
    // The types of undici and of Node's copy of it differ only in name.
    return undici.fetch(address, { ...(init as object), dispatcher }) as Promise<Response>;
  };
