import fc from "fast-check";
import { expect, test } from "vitest";
import { normaliseBaseUrl } from "../../src/settings/address.ts";
import { resolveEndpoint } from "../../src/settings/endpoint.ts";
import { PRESETS } from "../../src/settings/presets.ts";
import { proxyFor } from "../../src/settings/proxy.ts";
import { refusal, settingsWorld } from "./support.ts";

// Nothing here connects: addresses are only worked out.
const resolve = (env, user = {}) => resolveEndpoint(settingsWorld({ user: { model: "m", ...user } }).load({ env }));
const GATEWAY = "https://gateway.example/v1";

test.each([
  [{ OPENAI_API_KEY: "o" }, {}, ["openai-responses", "https://api.openai.com/v1", "o"]],
  [{ OPENAI_API_KEY: "o", OPENAI_BASE_URL: GATEWAY }, {}, ["openai", GATEWAY, "o"]],
  [
    { OPENAI_API_KEY: "o" },
    { baseUrl: "https://api.openai.com" },
    ["openai-responses", "https://api.openai.com/v1", "o"],
  ],
  [{ OPENAI_BASE_URL: GATEWAY }, {}, ["openai", GATEWAY, undefined]],
  [
    { ANTHROPIC_API_KEY: " a\n", OPENAI_API_KEY: "", RUNTIME_API_KEY: "r" },
    {},
    ["anthropic", "https://api.anthropic.com", "a"],
  ],
  [{ TAOTOKEN_API_KEY: "t" }, {}, ["anthropic", "https://taotoken.net/api", "t"]],
  [
    { TAOTOKEN_API_KEY: "t", OPENAI_API_KEY: "o" },
    { apiKeyEnv: "TAOTOKEN_API_KEY", baseUrl: "https://taotoken.net/api" },
    ["openai", "https://taotoken.net/api", "t"],
  ],
  [{ RUNTIME_PROVIDER: "deepseek", RUNTIME_API_KEY: "r" }, {}, ["openai", "https://api.deepseek.com/v1", "r"]],
  [{ OPENAI_API_KEY: "o" }, { provider: "ollama" }, ["openai", "http://127.0.0.1:11434/v1", undefined]],
  [{ OPENAI_API_KEY: "o" }, { baseUrl: "http://localhost:8000/" }, ["openai", "http://localhost:8000/v1", undefined]],
  [{ OPENAI_API_KEY: "o" }, { provider: "openai", baseUrl: GATEWAY }, ["openai", GATEWAY, undefined]],
  [{ OPENAI_API_KEY: "o" }, { apiKeyEnv: "OPENAI_API_KEY", baseUrl: GATEWAY }, ["openai", GATEWAY, "o"]],
  [
    { ANTHROPIC_API_KEY: "a" },
    { provider: "anthropic", baseUrl: "http://[::1]:9/v1/" },
    ["anthropic", "http://[::1]:9", "a"],
  ],
  // A later layer that goes elsewhere leaves the earlier one's address and key behind.
  [
    { RUNTIME_PROVIDER: "anthropic", ANTHROPIC_API_KEY: "a", K: "k" },
    { provider: "openai", baseUrl: GATEWAY, apiKeyEnv: "K" },
    ["anthropic", "https://api.anthropic.com", "a"],
  ],
  [
    { RUNTIME_BASE_URL: "https://other.example/v1", K: "k" },
    { baseUrl: GATEWAY, apiKeyEnv: "K" },
    ["openai", "https://other.example/v1", undefined],
  ],
])("%j with %j", (env, user, expected) => {
  const { protocol, baseUrl, apiKey } = resolve(env, user);
  expect([protocol, baseUrl, apiKey]).toEqual(expected);
});

test.each([
  [{}, { model: null }, /No model is configured.*RUNTIME_MODEL.*OPENAI_API_KEY.*RUNTIME_BASE_URL.*ollama/],
  [{ OPENAI_API_KEY: "o" }, { model: null }, /No model is configured. Set RUNTIME_MODEL.*api.openai.com/],
  [{ RUNTIME_API_KEY: "r" }, {}, /No provider is configured/],
  [{ OPENAI_API_KEY: "o", ANTHROPIC_API_KEY: "a" }, {}, /RUNTIME_PROVIDER to openai or anthropic/],
  [{ OPENAI_API_KEY: "o" }, { baseUrl: "https://api.deepseek.com" }, /DEEPSEEK_API_KEY is not set/],
  [
    { OPENAI_API_KEY: "o" },
    { provider: "deepseek", apiKeyEnv: "OPENAI_API_KEY" },
    /is not sent to https:..api.deepseek/,
  ],
  [{}, { baseUrl: GATEWAY, apiKeyEnv: "constructor" }, /constructor is not set/],
  [{ OPENAI_API_KEY: "o", OPENAI_BASE_URL: "gateway.example" }, {}, /^OPENAI_BASE_URL: expected a URL/],
  [
    { OPENAI_API_KEY: "sk-abc\u200bdef" },
    {},
    /^The key in OPENAI_API_KEY has a space or a non-ASCII character at position 7\. Copy/,
  ],
])("%j with %j says what to set", (env, user, expected) => {
  expect(refusal(() => resolve(env, user))).toMatch(expected);
});

test("no mix of providers, addresses and keys sends one provider's key to another", () => {
  const world = settingsWorld();
  const hosted = PRESETS.filter((preset) => preset.apiKeyEnv);
  const some = (values) => fc.constantFrom(undefined, ...values);
  const providers = some(PRESETS.map(({ name }) => name));
  const addresses = some(hosted.map(({ baseUrl }) => baseUrl));
  const user = fc.record({ provider: providers, baseUrl: addresses, apiKeyEnv: some(hosted.map((p) => p.apiKeyEnv)) });
  const env = fc.record({ RUNTIME_PROVIDER: providers, RUNTIME_BASE_URL: addresses });
  let keysSent = 0;
  fc.assert(
    fc.property(user, env, fc.subarray(hosted), (settings, variables, present) => {
      world.setSettings(settings);
      const keys = Object.fromEntries(present.map(({ apiKeyEnv, baseUrl }) => [apiKeyEnv, new URL(baseUrl).host]));
      let endpoint: ReturnType<typeof resolveEndpoint>;
      try {
        endpoint = resolveEndpoint(world.load({ env: JSON.parse(JSON.stringify({ ...variables, ...keys })) }), "m");
      } catch (error) {
        return error.code === "bad_settings";
      }
      keysSent += endpoint.apiKey ? 1 : 0;
      return !endpoint.apiKey || endpoint.apiKey === new URL(endpoint.baseUrl).host;
    }),
    { seed: 4, numRuns: 400 },
  );
  expect(keysSent).toBeGreaterThan(30);
});

test("however a base URL is spelt, its route has one /v1 and no empty segment", () => {
  const slashes = fc.constantFrom("", "/", "//");
  fc.assert(
    fc.property(fc.constantFrom("", "/api", "/a/b"), slashes, fc.boolean(), slashes, (prefix, inner, hasV1, last) => {
      const text = `https://gateway.example${prefix}${hasV1 ? `${inner}/v1` : ""}${last}`;
      expect(normaliseBaseUrl(text, "anthropic")).toBe(`https://gateway.example${prefix}`);
      expect(normaliseBaseUrl(text, "openai")).toBe(`https://gateway.example${prefix}${hasV1 || !prefix ? "/v1" : ""}`);
    }),
    { seed: 5 },
  );
});

test.each([
  ["https://api.corp.example", "", true],
  ["http://api.corp.example", "", false],
  ["https://localhost:8443", "", false],
  ["https://api.corp.example", "*", false],
  ["https://api.corp.example", "other, .CORP.example", false],
  ["https://api.corp.example", "*.corp.example:443", false],
  ["https://api.corp.example", "corp.example:8443,", true],
  ["https://notcorp.example", "corp.example", true],
  ["https://192.0.2.7", "192.0.2.0/24", false],
  ["https://192.0.2.7", "192.0.2.8,192.0.2.0/99,::1", true],
  ["https://[2001:db8::1]", "2001:db8::/32", false],
])("%s with NO_PROXY=%s goes through HTTPS_PROXY: %s", (url, NO_PROXY, isProxied) => {
  expect(proxyFor(url, { HTTPS_PROXY: "proxy.example:3128", NO_PROXY })).toBe(
    isProxied ? "http://proxy.example:3128" : undefined,
  );
});

test("a proxy that cannot be used is refused, not bypassed", () => {
  const env = { RUNTIME_BASE_URL: GATEWAY, https_proxy: "socks5://me:hunter2@proxy.example" };
  expect(refusal(() => resolve(env))).toMatch(/^https_proxy is not the URL of an HTTP proxy/);
});

test("NO_PROXY exempts a host and those below it, however it is listed, and no host that merely ends the same", () => {
  const junk = fc.string({ unit: fc.constantFrom("1", ".", ":", "/", "[", "]", ",", " ") });
  const name = fc.stringMatching(/^[a-z]{1,8}$/).map((label) => `${label}.example`);
  fc.assert(
    fc.property(name, fc.constantFrom("", ".", "*."), junk, (host, prefix, others) => {
      const env = { HTTPS_PROXY: "proxy.example:3128", NO_PROXY: `${others}, ${prefix}${host.toUpperCase()}` };
      const isProxied = [host, `api.${host}`, `x${host}`].map((each) => Boolean(proxyFor(`https://${each}`, env)));
      expect(isProxied).toEqual([false, false, true]);
    }),
    { seed: 1 },
  );
});

test.each([
  ["openai", "/v1/chat/completions", "/v1"],
  ["openai", "/chat/completions", ""],
  ["openai-responses", "/api/responses/", "/api"],
  ["anthropic", "/api/v1/messages", "/api"],
])("for %s, a base URL that ends in the route %s does not get it twice", (protocol, given, path) => {
  expect(normaliseBaseUrl(`https://gateway.example${given}`, protocol)).toBe(`https://gateway.example${path}`);
});
