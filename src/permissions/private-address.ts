import { BlockList, isIP } from "node:net";

/** What the IANA lists as not globally reachable, and multicast. */
const IPV4 =
  "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3";
/** The same, and the tunnels Teredo and 6to4, which lead to any IPv4 address. */
const IPV6 = "::/96 64:ff9b:1::/48 100::/63 2001::/23 2001:db8::/32 2002::/16 3fff::/20 fc00::/7 fe80::/9 ff00::/8";

let ranges: BlockList | undefined;

function privateRanges(): BlockList {
  const list = new BlockList();
  for (const [network = "", bits] of `${IPV4} ${IPV6}`.split(" ").map((range) => range.split("/"))) {
    const isV4 = isIP(network) === 4;
    list.addSubnet(network, Number(bits), isV4 ? "ipv4" : "ipv6");
    // BlockList itself sees through ::ffff:10.0.0.1, but not through NAT64.
    if (isV4) list.addSubnet(`64:ff9b::${network}`, 96 + Number(bits), "ipv6");
  }
  return list;
}

/** A URL's host as rules spell it, or "" for what is not a web address. Every spelling of an IP address becomes one. */
export const hostOf = (url: string): string =>
  /^\s*https?:/i.test(url) && URL.canParse(url) ? new URL(url).hostname.replace(/\.$/, "") : "";

/** Whether a host, as `hostOf` gives it, is plainly this machine or an address off the public internet. */
export function isPrivateHost(host: string): boolean {
  const address = host.replace(/^\[|\]$/g, "");
  if (!isIP(address)) return /(^|\.)localhost$/.test(host);
  ranges ??= privateRanges();
  return ranges.check(address, isIP(address) === 4 ? "ipv4" : "ipv6");
}
