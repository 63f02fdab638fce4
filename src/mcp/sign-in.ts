// The browser's part of OAuth. The SDK discovers, registers and exchanges; here is the way back to us.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { auth, extractWWWAuthenticateParams } from "@modelcontextprotocol/client";
import { abortable, deferred } from "../core/waiting.ts";
import type { Remote } from "./definition.ts";
import { authFetch, providerOf } from "./logins.ts";

const SIGN_IN_MS = 600_000;

/** Has the user sign in at the page that `show` gets. An earlier sign-in stays until this one has succeeded. */
export async function signIn(remote: Remote, show: (page: URL) => void): Promise<void> {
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
    const request = authFetch(remote);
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
