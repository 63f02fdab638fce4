import type { Protocol } from "../core/endpoint.ts";

/** Why a text cannot be a base URL, if it cannot. The text is not quoted, as it may hold a password. */
export function baseUrlProblem(text: string): string | undefined {
  const url = /^https?:\/\//i.test(text.trim()) && URL.canParse(text) ? new URL(text) : undefined;
  if (!url) return "expected a URL that starts with http:// or https://";
  if (url.username || url.password) return "a base URL holds no password: put the key in RUNTIME_API_KEY";
  return url.search || url.hash ? "a base URL ends with its path: remove the part from ? or #" : undefined;
}

/** The address to which a protocol's client adds its route. Providers often publish it with the route. */
export function normaliseBaseUrl(text: string, protocol: Protocol): string {
  const { origin, pathname } = new URL(text);
  const given = pathname.replace(/\/+/g, "/").replace(/\/$/, "") || "/v1";
  const path = given.replace(/\/(chat\/completions|responses|messages)$/, "");
  return origin + (protocol === "anthropic" ? path.replace(/\/v1$/, "") : path);
}

export const originOf = (url: string | undefined): string | undefined =>
  url && URL.canParse(url) ? new URL(url).origin : undefined;

export const isLoopback = (url: string): boolean =>
  /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(new URL(url).hostname);
