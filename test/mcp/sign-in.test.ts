import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { callsAll, says, startModel } from "../support/model.ts";
import { createWorld, until } from "../support/world.ts";
import { RUN } from "./support.ts";

/** An MCP server and its authorization server. A call of `expire` ends the token, and a refresh token works once. */
async function guardedServer() {
  const now = { issued: 0, valid: "", challenge: "" };
  const server = createServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, origin);
    const body = await text(request);
    const send = (status: number, value?: object, headers = {}) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));
    if (pathname === "/about") return send(200, { resource: `${origin}/mcp`, authorization_servers: [origin] });
    if (pathname === "/.well-known/oauth-authorization-server") {
      const endpoints = ["authorization", "token", "registration"].map((name) => [
        `${name}_endpoint`,
        `${origin}/${name}`,
      ]);
      const supported = { response_types_supported: ["code"], code_challenge_methods_supported: ["S256"] };
      return send(200, { issuer: origin, ...Object.fromEntries(endpoints), ...supported });
    }
    if (pathname === "/registration") return send(201, { ...JSON.parse(body), client_id: "client" });
    if (pathname === "/authorization") {
      now.challenge = query.get("code_challenge");
      return send(302, {}, { location: `${query.get("redirect_uri")}?code=code&state=${query.get("state")}` });
    }
    if (pathname === "/token") {
      const form = new URLSearchParams(body);
      const proof = createHash("sha256")
        .update(form.get("code_verifier") ?? "")
        .digest("base64url");
      if (proof !== now.challenge && form.get("refresh_token") !== `refresh-${now.issued}`)
        return send(400, { error: "invalid_grant" });
      now.valid = `access-${++now.issued}`;
      return send(200, { access_token: now.valid, token_type: "Bearer", refresh_token: `refresh-${now.issued}` });
    }
    if (request.headers.authorization !== `Bearer ${now.valid}`)
      return send(401, {}, { "www-authenticate": `Bearer resource_metadata="${origin}/about"` });
    if (request.method !== "POST") return send(405);
    const { id, method, params } = JSON.parse(body);
    if (id === undefined) return send(202);
    if (params?.name === "expire") now.valid = "none";
    const result = {
      initialize: {
        protocolVersion: "2025-06-18",
        capabilities: { tools: {} },
        serverInfo: { name: "s", version: "1" },
      },
      "tools/list": {
        tools: ["expire", "look"].map((name) => ({
          name,
          inputSchema: {},
          annotations: { readOnlyHint: name === "look" },
        })),
      },
      "tools/call": { content: [{ type: "text", text: "ran" }] },
    }[method];
    send(200, {
      jsonrpc: "2.0",
      id,
      ...(result ? { result } : { error: { code: -32601, message: "No such method" } }),
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  return { now, url: `${origin}/mcp` };
}

test("a server that wants OAuth says so, and after signing in its token is kept private and renewed once", async () => {
  const { now, url } = await guardedServer();
  const model = await startModel(({ step, prompt }) => {
    if (step > 0) return says("Done.");
    if (prompt.startsWith("Work")) return callsAll(["mcp__s__expire", {}], ...Array(5).fill(["mcp__s__look", {}]));
    Object.assign(now, { issued: 9, valid: "none" });
    return callsAll(["mcp__s__look", {}]);
  });
  const world = createWorld({ model, settings: { mcpServers: { s: { url } } } });
  expect((await world.run(["mcp", "list"])).stdout).toContain("`runtime mcp login s`");

  const login = world.start(["mcp", "login", "s"]);
  const page = new URL(await until(() => /http\S+(?=\n)/.exec(login.output.stderr)?.[0]));
  expect((await fetch(`${page.searchParams.get("redirect_uri")}?code=other&state=other`)).status).toBe(400);
  await fetch(page);
  expect(await login.exited).toMatchObject({ status: 0, stdout: "Signed in to s.\n" });
  const folder = `${world.state}/mcp-logins`;
  expect(readdirSync(folder).map((name) => statSync(`${folder}/${name}`).mode & 0o777)).toEqual([0o600]);

  await world.run(RUN);
  expect([model.requests[1].results, now.issued]).toEqual([Array(6).fill("ran"), 2]);

  const { stderr } = await world.run(["run", "--mode", "bypass", "Go on after a revocation"]);
  expect(model.requests[3].results[0]).toMatch(/did not run the call.*runtime mcp login s/);
  expect(stderr).not.toContain("[mcp-sdk]");
  await world.run(["mcp", "logout", "s"]);
  expect(readdirSync(folder)).toEqual([]);
  expect((await world.run(["mcp", "logout", "s"])).stdout).toBe("You were not signed in to s.\n");
});

test("a wrong token and a wrong address each get their own remedy", async () => {
  const { url } = await guardedServer();
  const { origin } = await startModel([]);
  const mcpServers = { address: { url: `${origin}/sse` }, token: { url, headers: { Authorization: "Bearer old" } } };
  expect(await createWorld({ settings: { mcpServers } }).json(["mcp", "list"])).toMatchObject([
    { cause: expect.stringMatching(/HTTP 404.*"type": "sse"/) },
    { cause: expect.stringMatching(/HTTP 401.*check the token/) },
  ]);
});
