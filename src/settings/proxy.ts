import { BlockList, isIP } from "node:net";
import { Fault } from "../core/fault.ts";
import { isLoopback } from "./address.ts";

/** The proxy that the usual variables choose for a URL. This machine is never reached through one. */
export function proxyFor(address: string, env: Readonly<Record<string, string>>): string | undefined {
  const url = new URL(address);
  const scheme = url.protocol.slice(0, -1);
  const name = [`${scheme}_proxy`, `${scheme.toUpperCase()}_PROXY`].find((variable) => env[variable]?.trim());
  if (!name || isLoopback(address)) return undefined;
  const exemptions = (env.no_proxy || env.NO_PROXY || "").toLowerCase().split(/[\s,]+/);
  if (exemptions.some((exemption) => exempts(exemption, url))) return undefined;

  const value = env[name]?.trim() ?? "";
  const proxy = value.includes("://") ? value : `http://${value}`;
  if (/^https?:/i.test(proxy) && URL.canParse(proxy)) return proxy;
  throw new Fault("bad_settings", `${name} is not the URL of an HTTP proxy.`, {
    remedy: `Set it to one such as http://proxy.example:3128, or add ${url.hostname} to NO_PROXY.`,
  });
}

/** An exemption is `*`, an address range, or a host with its subdomains and an optional port. */
function exempts(exemption: string, url: URL): boolean {
  if (exemption === "*") return true;
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const [network = "", bits] = exemption.split("/");
  if (isIP(network)) return isInRange(host, network, bits);
  const [, name = "", port] = /^(?:\*?\.)?\[?(.*?)\]?(?::(\d+))?$/.exec(exemption) ?? [];
  if (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80"))) return false;
  return name !== "" && (host === name || host.endsWith(`.${name}`));
}

function isInRange(host: string, network: string, bits: string | undefined): boolean {
  const [family, allBits] = isIP(network) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  const prefix = Number(bits ?? allBits);
  if (isIP(host) !== isIP(network) || !/^\d+$/.test(bits ?? "0") || prefix > allBits) return false;
  const range = new BlockList();
  range.addSubnet(network, prefix, family);
  return range.check(host, family);
}
