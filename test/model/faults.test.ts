import { once } from "node:events";
import { createServer, request } from "node:http";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Faults } from "../../src/model/faults.ts";
import { readRate } from "../../src/model/rate-headers.ts";
import { says, startModel } from "../support/model.ts";
import { serveModel } from "../support/model-server.ts";
import { SCALE, textOf } from "../support/oracles.ts";
import { API_KEY } from "../support/world.ts";
import { connect, PROTOCOLS, streams } from "./fixtures.ts";

const error = (message: string, more = {}) => ({ error: { message, ...more } });

test.each([
  [401, error(`Incorrect API key provided: ${API_KEY}`), "model_auth", "[key]. Check the key in SOME_KEY"],
  [400, [error("API key not valid. Please pass a valid API key.")], "model_auth", "400: API key not valid"],
  [403, error("Your input was flagged"), "model_rejected", "flagged"],
  [402, error("Insufficient Balance"), "model_quota", "Add credit"],
  [429, error("You exceeded your current quota", { code: "insufficient_quota" }), "model_quota", "SOME_KEY"],
  [429, error("No", { details: { error_code: "enforced_spend_limit_reached" } }), "model_quota", "Add credit"],
  [400, error("Your credit balance is too low to access the API"), "model_quota", "Add credit"],
  [429, [error("You exceeded your current quota, check your billing details")], "model_rate_limited", "Wait"],
  [401, 'data: {"error":{"message":"Who?"}}\n\n', "model_auth", "401: Who?"],
  [200, 'data: {"choices":[{"delta":{"content":"usage_limit', "model_unavailable", "not a JSON object"],
  [429, "", "model_rate_limited", "no explanation"],
  [400, error("Too much", { code: "context_length_exceeded" }), "model_overflow", "context.maxTokens"],
  [400, error("prompt is too long: 210000 tokens > 200000 maximum"), "model_overflow", "210000"],
  [400, error("Too much", { type: "exceed_context_size_error" }), "model_overflow", "context.maxTokens"],
  [400, { object: "error", message: "This model's maximum context length is 4096" }, "model_overflow", "4096"],
  [413, "<html><title>Too Large</title>", "model_overflow", "an HTML page Too Large"],
  [404, error("The model `scripted` does not exist"), "model_rejected", "--model"],
  [404, error("model: scripted", { type: "not_found_error" }), "model_rejected", "--model"],
  [404, { detail: "Not Found" }, "model_rejected", "/v1/chat/completions answered 404: Not Found. Check baseUrl"],
  [400, { error: "gemma does not support tools" }, "model_rejected", "can call tools"],
  [500, error("tools param requires --jinja flag"), "model_rejected", "can call tools"],
  [
    400,
    error("Function tools with reasoning_effort are not supported. Use /v1/responses"),
    "model_rejected",
    "openai-responses",
  ],
  [529, error("Overloaded"), "model_unavailable", "Overloaded"],
  [502, "<!DOCTYPE html><title>Bad gateway</title>", "model_unavailable", "Bad gateway"],
  [308, "", "model_rejected", "redirect"],
  [200, "<!doctype html><title>Welcome</title>", "model_rejected", "/v1/chat/completions answered 200, but not"],
  [200, { object: "list" }, "model_rejected", "Check baseUrl"],
  [200, error("No credit", { code: 402 }), "model_quota", "No credit"],
  [200, "", "model_unavailable", "ended before"],
])("status %i with %j is %s", async (status, body, code, words) => {
  const { fault, tokens } = await (await connect(await startModel([{ status, body }])))();
  expect([fault.code, tokens]).toEqual([code, undefined]);
  expect(`${fault.message} ${fault.remedy}`).toContain(words);
  expect(JSON.stringify(fault)).not.toContain(API_KEY);
});

test.each([
  ["openai", error("Slow down", { code: 429 }), "model_rate_limited"],
  [
    "openai-responses",
    { type: "response.failed", response: error("No", { code: "context_length_exceeded" }) },
    "model_overflow",
  ],
  ["openai-responses", { type: "error", code: "server_error", message: "Oops" }, "model_unavailable"],
  ["anthropic", { type: "error", ...error("Bad", { type: "invalid_request_error" }) }, "model_rejected"],
])("on %s the event %j is %s", async (protocol, event, code) => {
  expect((await (await connect(await startModel([streams(event)]), protocol))()).fault.code).toBe(code);
});

test.each(PROTOCOLS)("on %s a refusal and a reply both carry their rate headers", async (protocol) => {
  const headers = { "x-ratelimit-remaining-tokens": "7", "x-ratelimit-reset-tokens": "6m0s" };
  const model = await startModel([
    { status: 429, headers: { "retry-after": "2" } },
    { text: "Hi", headers },
  ]);
  const ask = await connect(model, protocol);
  expect(await ask()).toMatchObject({ fault: { code: "model_rate_limited" }, rate: { retryAfterMs: 2000 } });
  expect((await ask()).rate).toEqual({ tokens: { remaining: 7, resetMs: 360_000 } });
});

const PAST = "2020-01-01T00:00:00Z";
test.each([
  [{ "retry-after-ms": "250", "retry-after": "1" }, "", { retryAfterMs: 250 }],
  [{ "retry-after": new Date(PAST).toUTCString() }, "", { retryAfterMs: 0 }],
  [{}, "Please try again in 1m2.5s. Visit", { retryAfterMs: 62_500 }],
  [{}, "Please retry after 20 seconds.", { retryAfterMs: 20_000 }],
  [
    { "x-ratelimit-remaining-requests": "-1", "x-ratelimit-reset-requests": "-1", "retry-after": "soon" },
    "",
    undefined,
  ],
  [
    {
      "anthropic-ratelimit-requests-limit": "50",
      "anthropic-ratelimit-requests-remaining": "0",
      "anthropic-ratelimit-requests-reset": PAST,
    },
    "",
    { requests: { limit: 50, remaining: 0, resetMs: 0 } },
  ],
])("the headers %j and the text %j", (headers, text, expected) => {
  expect(readRate(headers, text)).toEqual(expected);
});

test("a server that has gone is named with the cause, and so is a proxy, without its password", async () => {
  const gone = await serveModel([]);
  await gone.close();
  expect((await (await connect(gone))()).fault).toMatchObject({
    code: "model_unavailable",
    message: expect.stringContaining(`${gone.baseUrl}/chat/completions: connect ECONNREFUSED`),
  });
  const model = await startModel([]);
  const proxyUrl = gone.origin.replace("//", "//me:secret@");
  const { message } = (await (await connect(model, "openai", { proxyUrl }))()).fault;
  expect(message).toContain(
    `${model.baseUrl}/chat/completions (through the proxy ${gone.origin}): connect ECONNREFUSED`,
  );
  expect(message).not.toContain("secret");
});

test("a proxy that refuses the tunnel is named with its status", async () => {
  const proxy = createServer().on("connect", (_, socket) => socket.end("HTTP/1.1 407 Who are you\r\n\r\n"));
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const through = { baseUrl: "https://model.invalid/v1", proxyUrl: `http://127.0.0.1:${proxy.address().port}` };
  const { fault } = await (await connect(await startModel([]), "openai", through))();
  expect(fault).toMatchObject({ message: expect.stringContaining("(407)"), remedy: expect.stringContaining("PROXY") });
});

test("a kept connection that turns out closed costs no attempt, but a new one that drops does", async () => {
  const drop = (response) => response.destroy();
  const model = await startModel([drop, says("One"), drop, says("Two")]);
  const ask = await connect(model);
  expect((await ask()).fault.code).toBe("model_unavailable");
  await ask();
  await new Promise(setImmediate);
  expect((await ask()).message.text).toBe("Two");
});

test("https to a plain server says so", async () => {
  const { origin } = await startModel([]);
  const { fault } = await (await connect({ origin: origin.replace("http", "https") }))();
  expect(fault).toMatchObject({ code: "model_rejected", remedy: expect.stringContaining("http://") });
});

test("a request goes through the proxy with its password, and can be cancelled there", async () => {
  const controller = new AbortController();
  const model = await startModel([says("Hi"), () => controller.abort()]);
  const passwords = [];
  const proxy = createServer((incoming, outgoing) => {
    passwords.push(incoming.headers["proxy-authorization"]);
    const onward = request(`${model.baseUrl}/chat/completions`, { method: "POST" }, (answer) => answer.pipe(outgoing));
    incoming.pipe(onward.on("error", () => {}));
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  const ask = await connect(model, "openai", { proxyUrl: `http://me:secret@127.0.0.1:${proxy.address().port}` });
  expect(await ask()).toMatchObject({ message: { text: "Hi" } });
  expect((await ask(undefined, { signal: controller.signal })).fault.code).toBe("cancelled");
  expect(passwords[0]).toBe(`Basic ${btoa("me:secret")}`);
});

test("a wait is read to the millisecond from any duration, and is never negative or NaN from any text", () => {
  fc.assert(
    fc.property(fc.nat(30), fc.nat(59), fc.nat(59), fc.nat(999), (h, m, s, ms) => {
      const headers = { "x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": `${h}h${m}m${s}s${ms}ms` };
      expect(readRate(headers, "").tokens.resetMs).toBe(((h * 60 + m) * 60 + s) * 1000 + ms);
    }),
    { seed: 1 },
  );
  const text = fc.string({ unit: fc.constantFrom("1", "0", ".", "-", ":", "s", "m", "ms", " sec", "e") });
  fc.assert(
    fc.property(text, text, (header, words) => {
      const wait = readRate({ "retry-after": header }, `try again in ${words}`)?.retryAfterMs;
      expect(wait ?? 0).toBeGreaterThanOrEqual(0);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("any refusal gives one well-formed line with a remedy, and never the key", () => {
  const faults = new Faults({ apiKey: API_KEY, apiKeyEnv: "SOME_KEY", model: "m" }, new URL("http://127.0.0.1/v1"));
  const words = textOf([API_KEY, "😀".repeat(299), " ".repeat(2399), "😀", "a", "\n", "<html><title>", "quota"], 4);
  const keys = fc.constantFrom("error", "message", "detail", "code", "metadata", "raw");
  const { report } = fc.letrec((tie) => ({
    report: fc.oneof(
      { maxDepth: 3 },
      words,
      fc.constantFrom(null, 429, true),
      fc.dictionary(keys, tie("report")),
      fc.tuple(tie("report")),
    ),
  }));
  const body = fc.oneof(
    words,
    report.map((value) => JSON.stringify(value)),
  );
  const property = fc.property(fc.constantFrom(200, 400, 401, 404, 429, 500), body, (status, text) => {
    const { code, message, remedy } = faults.ofResponse({ status, headers: {} }, text);
    expect([code, remedy, message.isWellFormed()]).toEqual([
      expect.stringMatching(/^model_/),
      expect.stringMatching(/\w/),
      true,
    ]);
    expect(message).not.toMatch(new RegExp(`\n|${API_KEY}|.{800}`));
  });
  fc.assert(property, { seed: 5, numRuns: 500 * SCALE });
});
