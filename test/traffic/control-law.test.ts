import { describe, expect, test } from "vitest";
import { fixedWindow, slidingWindow, tokenBucket } from "./limiters.ts";
import { type Scenario, simulate, sleep } from "./simulation.ts";

const LIMITERS = [
  ["token bucket", tokenBucket],
  ["fixed window", fixedWindow],
  ["sliding window", slidingWindow],
] as const;

/** Every task ends well, with few refusals. Returns the figures of the time in which all 64 slots had work. */
async function run(scenario: Scenario) {
  const result = await simulate(scenario);
  expect(result).toMatchObject({ failed: 0, served: 5 * (scenario.tasks ?? 200) });
  expect(result.refused / result.served).toBeLessThanOrEqual(0.1);
  return { ...result.saturated, seconds: result.saturated.elapsedMs / 1000 };
}

describe.each(LIMITERS)("against a %s", (_, limiter) => {
  test.each([
    ["seconds", 0],
    ["seconds", 2000],
    ["none", 200],
    ["headers", 200],
  ] as const)(
    "of 20 requests a second, with hints: %s and %i ms of latency, nine tenths is used",
    async (hints, latencyMs) => {
      const { served, seconds } = await run({ requests: limiter(20, 1000), hints, latencyMs });
      expect(served / seconds).toBeGreaterThan(0.9 * 20);
    },
  );

  test("of tokens a minute, 90% is used", async () => {
    const message = "Rate limit reached on tokens per min (TPM).";
    const { tokens, seconds } = await run({ tokens: limiter(400_000, 60_000), message, latencyMs: 200 });
    const burst = limiter === tokenBucket ? 400_000 : 0;
    expect((tokens - burst) / (seconds / 60)).toBeGreaterThan(0.9 * 400_000);
  });

  test("counted by the minute and with no hint at all, nobody gives up", async () => {
    const { served, seconds } = await run({ requests: limiter(200, 60_000), hints: "none", latencyMs: 800 });
    expect(served / (seconds / 60)).toBeGreaterThan(0.8 * 200);
  });

  test("a stated rate is never refused", async () => {
    const rateLimits = { requestsPerMinute: 1140 };
    const { served, refused, seconds } = await run({
      requests: limiter(20, 1000),
      rateLimits,
      latencyMs: 200,
      tasks: 80,
    });
    expect(refused).toBe(0);
    expect(served / seconds).toBeCloseTo(19, 0);
  });
});

test("stated tokens a minute count replies too", async () => {
  const { tokens, seconds } = await run({ rateLimits: { tokensPerMinute: 600_000 }, latencyMs: 200, tasks: 80 });
  expect(tokens / seconds / 10_000).toBeCloseTo(1, 1);
});

test("headers spare refusals", async () => {
  const scenario = () => ({ tokens: tokenBucket(400_000, 60_000), latencyMs: 0, tasks: 100 });
  const blind = await simulate(scenario());
  const told = await simulate({ ...scenario(), hints: "headers" });
  expect(told.refused).toBeLessThan(blind.refused * 0.7);
});

test.each([
  [1, 200],
  [8, 200],
  [8, 2000],
])("a cap of %i in flight, with %i ms of latency, is nine tenths used", async (limit, latencyMs) => {
  const { busyMs, elapsedMs } = await run({ inFlight: { limit }, latencyMs });
  expect(busyMs / elapsedMs).toBeGreaterThan(0.9 * limit);
});

test("refusals that straggle in from a busy machine do not make the limit seem lower", async () => {
  const rate = await run({ requests: slidingWindow(20, 1000), latencyMs: 200, isLoaded: true });
  expect(rate.served / rate.seconds).toBeGreaterThan(0.88 * 20);
  const cap = await run({ inFlight: { limit: 8 }, latencyMs: 200, isLoaded: true });
  expect(cap.busyMs / cap.elapsedMs).toBeGreaterThan(0.8 * 8);
});

test("a rate that falls is followed", async () => {
  const requests = slidingWindow(20, 1000);
  const meanwhile = () => sleep(20_000).then(() => Object.assign(requests, { limit: 5 }));
  const { served, seconds } = await run({ requests, latencyMs: 200, meanwhile });
  expect(served).toBeGreaterThan(0.8 * (20 * 20 + 5 * (seconds - 20)));
});

test.each(["rate", "cap"])("a %s that is lifted is left behind within about a minute", async (kind) => {
  const limit = kind === "rate" ? slidingWindow(4, 1000) : { limit: 2 };
  const meanwhile = () => sleep(10_000).then(() => Object.assign(limit, { limit: 1000 }));
  const { seconds } = await run({ [kind === "rate" ? "requests" : "inFlight"]: limit, latencyMs: 500, meanwhile });
  expect(seconds).toBeLessThan(85);
});

test("refusals that have nothing to do with the load do not choke the traffic", async () => {
  const { served, seconds } = await run({ randomRefusals: 0.01, latencyMs: 2000 });
  expect(served / seconds).toBeGreaterThan(0.6 * 32);
});
