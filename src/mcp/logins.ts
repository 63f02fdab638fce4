// Saved OAuth tokens: where they are kept, and how they are sent and renewed.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  auth,
  type FetchLike,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import { replaceFile } from "../core/replace-file.ts";
import { hashOf } from "../core/text.ts";
import { withClaim } from "../state/claims.ts";
import { ensureStateFolder } from "../state/folders.ts";
import type { Remote } from "./definition.ts";
import { proxiedFetch } from "./proxied-fetch.ts";

const REQUEST_MS = 20_000;

interface Login {
  redirectUrl: string;
  discovery?: OAuthDiscoveryState;
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
}

/** By address, so that a token never goes to another server of the same name. */
const fileOf = ({ home, url }: Remote): string => join(home, "mcp-logins", `${hashOf(url).slice(0, 32)}.json`);

const stored = (remote: Remote): Login | undefined =>
  existsSync(fileOf(remote)) ? JSON.parse(readFileSync(fileOf(remote), "utf8")) : undefined;

export function providerOf(remote: Remote, login: Login, onRedirect: (url: URL) => void): OAuthClientProvider {
  let verifier = "";
  return {
    // Its warnings are for the authors of a client, and would go straight to the terminal.
    sdkLogger: {},
    redirectUrl: login.redirectUrl,
    clientMetadata: {
      client_name: "runtime",
      redirect_uris: [login.redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "none",
    },
    discoveryState: () => login.discovery,
    saveDiscoveryState: (discovery) => void Object.assign(login, { discovery }),
    clientInformation: () => login.client,
    saveClientInformation: (client) => void Object.assign(login, { client }),
    codeVerifier: () => verifier,
    saveCodeVerifier(value) {
      verifier = value;
    },
    redirectToAuthorization: onRedirect,
    tokens: () => login.tokens,
    saveTokens(tokens) {
      ensureStateFolder(dirname(fileOf(remote)));
      replaceFile(fileOf(remote), JSON.stringify({ ...login, tokens }));
    },
  };
}

export const authFetch =
  ({ env }: Remote): FetchLike =>
  (url, init) =>
    proxiedFetch(env)(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });

/** A refresh token may be good for one use only, so one caller on the machine uses it. A failure leaves the old token. */
const renew = (remote: Remote, refused: string): Promise<void> =>
  withClaim(remote.home, `login-${hashOf(remote.url).slice(0, 16)}`, async () => {
    const login = stored(remote);
    if (login?.tokens?.access_token !== refused) return;
    const provider = providerOf(remote, login, () => {});
    await auth(provider, { serverUrl: remote.url, fetchFn: authFetch(remote) }).catch(() => {});
  });

/** Adds the saved token, if there is one. The SDK's own way does not say which token was refused, and renews too often. */
export function fetchWithLogin(remote: Remote): FetchLike {
  const fetchFn = proxiedFetch(remote.env);
  const renewals = new Map<string, Promise<void>>();
  async function send(url: string | URL, init?: RequestInit, mayRenew = true): Promise<Response> {
    const headers = new Headers(init?.headers);
    const token = !headers.has("authorization") && stored(remote)?.tokens?.access_token;
    if (!token || new URL(url).origin !== new URL(remote.url).origin) return fetchFn(url, init);
    const response = await fetchFn(url, { ...init, headers: [...headers, ["authorization", `Bearer ${token}`]] });
    if (response.status !== 401 || !mayRenew) return response;
    await response.body?.cancel();
    const renewal = renewals.get(token) ?? renew(remote, token).finally(() => renewals.delete(token));
    renewals.set(token, renewal);
    await renewal;
    return send(url, init, false);
  }
  return (url, init) => send(url, init);
}

/** Says whether there was a sign-in to forget. */
export function forgetLogin(remote: Remote): boolean {
  const wasSignedIn = existsSync(fileOf(remote));
  rmSync(fileOf(remote), { force: true });
  return wasSignedIn;
}
