// OAuth for servers over HTTP. The SDK discovers, registers and exchanges; here are the store and the way back.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import {
  auth,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import { hashOf } from "../core/text.ts";
import { abortable, deferred } from "../core/waiting.ts";
import { withClaim } from "../state/claims.ts";
import { ensureStateFolder } from "../state/folders.ts";
import type { Remote } from "./definition.ts";

const SIGN_IN_MS = 600_000;
const REQUEST_MS = 20_000;

export const SIGN_IN_REMEDY = 'sign in with `runtime mcp login NAME`, or give it a valid token in "headers"';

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

function providerOf(remote: Remote, login: Login, onRedirect: (url: URL) => void): OAuthClientProvider {
  let verifier = "";
  return {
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
      const file = fileOf(remote);
      ensureStateFolder(dirname(file));
      writeFileSync(`${file}.new`, JSON.stringify({ ...login, tokens }), { mode: 0o600, flush: true });
      renameSync(`${file}.new`, file);
    },
  };
}

const bounded =
  (fetchFn: FetchLike): FetchLike =>
  (url, init) =>
    fetchFn(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });

/** A refresh token may be good for one use only, so one caller on the machine uses it. */
const renew = (remote: Remote, refused: string, fetchFn: FetchLike): Promise<void> =>
  withClaim(remote.home, `login-${hashOf(remote.url).slice(0, 16)}`, async () => {
    const login = stored(remote);
    if (!login || login.tokens?.access_token !== refused) return;
    const provider = providerOf(remote, login, () => {});
    const outcome = await auth(provider, { serverUrl: remote.url, fetchFn: bounded(fetchFn) }).catch(() => undefined);
    if (outcome !== "AUTHORIZED") throw new Error(`its sign-in could not be renewed; ${SIGN_IN_REMEDY}`);
  });

/** Adds the saved token, if there is one. The SDK's own way does not say which token was refused, and renews too often. */
export function withLogin(remote: Remote, fetchFn: FetchLike): FetchLike {
  const renewals = new Map<string, Promise<void>>();
  async function send(url: string | URL, init?: RequestInit, mayRenew = true): Promise<Response> {
    const headers = new Headers(init?.headers);
    const token = !headers.has("authorization") && stored(remote)?.tokens?.access_token;
    if (!token || new URL(url).origin !== new URL(remote.url).origin) return fetchFn(url, init);
    const response = await fetchFn(url, { ...init, headers: [...headers, ["authorization", `Bearer ${token}`]] });
    if (response.status !== 401 || !mayRenew) return response;
    await response.body?.cancel();
    if (!renewals.has(token))
      renewals.set(
        token,
        renew(remote, token, fetchFn).finally(() => renewals.delete(token)),
      );
    await renewals.get(token);
    return send(url, init, false);
  }
  return (url, init) => send(url, init);
}

/** Has the user sign in at the page that `show` gets. An earlier sign-in stays until this one has succeeded. */
export async function signIn(remote: Remote, fetchFn: FetchLike, show: (page: URL) => void): Promise<void> {
  const state = randomUUID();
  const answered = deferred<URLSearchParams>();
  const listener = createServer((request, response) => {
    const answer = new URLSearchParams(request.url?.split("?")[1]);
    const isOurs = answer.get("state") === state;
    response.writeHead(isOurs ? 200 : 400, { "content-type": "text/plain" });
    response.end(isOurs ? "You can close this page." : "Unknown request.", () => isOurs && answered.resolve(answer));
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  try {
    const redirectUrl = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/callback`;
    const provider = { ...providerOf(remote, { redirectUrl }, show), state: () => state };
    const request = bounded(fetchFn);
    // A refusal says where to sign in, and for what.
    const refusal = await request(remote.url, {
      method: remote.isSse ? "GET" : "POST",
      headers: remote.headers,
      redirect: "manual",
    });
    await refusal.body?.cancel();
    const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(refusal);
    const options = { serverUrl: remote.url, resourceMetadataUrl, scope, fetchFn: request };
    await auth(provider, options);
    const answer = await abortable(answered.promise, AbortSignal.timeout(SIGN_IN_MS));
    const authorizationCode = answer.get("code");
    if (!authorizationCode) throw new Error(`it answered ${answer.get("error") ?? "with no code"}`);
    await auth(provider, { ...options, authorizationCode, iss: answer.get("iss") ?? undefined });
  } finally {
    listener.close().closeAllConnections();
  }
}

export const signOut = (remote: Remote): void => rmSync(fileOf(remote), { force: true });
