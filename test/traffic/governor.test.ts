import { beforeEach, expect, test, vi } from "vitest";
import { ModelTraffic } from "../../src/orchestrator/traffic/traffic.ts";
import { admission, failure, laneOptions, reply, sleep, useFakeTime } from "./simulation.ts";

beforeEach(() => useFakeTime());

/** Asks for a permit, and shows what has come of it so far. */
function ask(lane, more = {}) {
  const seen = { waits: [], permit: undefined, at: undefined, error: undefined };
  lane.admit(admission({ onWait: (cause) => seen.waits.push(cause), ...more })).then(
    (permit) => Object.assign(seen, { permit, at: performance.now() }),
    (error) => Object.assign(seen, { error }),
  );
  return seen;
}
const askMany = (traffic, count, options = {}) =>
  Array.from({ length: count }, () => ask(traffic.lane(laneOptions(options))));
const admitted = (asks) => asks.filter(({ permit }) => permit).length;
const pass = (ms = 0) => vi.advanceTimersByTimeAsync(ms);

/** Sends one agent's request until it is not retried. */
async function persist(lane, answer) {
  for (let attempts = 1; ; attempts++) {
    const settled = (await lane.admit(admission())).settle(answer());
    if (settled.retryInMs === undefined) return { ...settled, attempts };
  }
}

test("with no limits nobody waits, no cap is set and no timer is held", async () => {
  const traffic = new ModelTraffic("auto");
  const asks = askMany(traffic, 500);
  await pass();
  expect(asks.flatMap(({ waits }) => waits)).toEqual([]);
  expect(asks[499].permit.maxOutputTokens).toBeUndefined();
  expect(traffic.snapshot()).toMatchObject([{ inFlight: 500, queued: 0, cap: null }]);
  expect(JSON.stringify(traffic.snapshot())).not.toContain("secret");
  expect(vi.getTimerCount()).toBe(0);
});

test("modelRequests caps each endpoint and key, and can be raised live", async () => {
  const traffic = new ModelTraffic(3);
  const [ours, others] = [askMany(traffic, 10), askMany(traffic, 10, { endpoint: { apiKey: "other" } })];
  await pass();
  expect([admitted(ours), admitted(others), ours[3].waits]).toEqual([3, 3, ["modelRequests"]]);
  traffic.resize(7);
  await pass();
  expect(admitted(ours)).toBe(7);
});

test("a daemon's batch leaves a slot, and an interactive session goes before all who wait", async () => {
  const traffic = new ModelTraffic(4, true);
  const batch = askMany(traffic, 10);
  const people = askMany(traffic, 2, { isInteractive: true });
  await pass();
  expect([admitted(batch), admitted(people)]).toEqual([3, 1]);
  batch[0].permit.settle(reply());
  await pass();
  expect([admitted(batch), admitted(people)]).toEqual([3, 2]);
});

test("one Retry-After holds everyone, and the retries are spread out", async () => {
  const traffic = new ModelTraffic("auto");
  const first = askMany(traffic, 20);
  await pass();
  for (const { permit } of first) {
    expect(permit.settle(failure("model_rate_limited", { retryAfterMs: 3000 })).retryInMs).toBe(3000);
  }
  const again = askMany(traffic, 20);
  await pass(2999);
  expect([admitted(again), again[0].waits]).toEqual([0, ["rate limit"]]);
  await pass(5000);
  expect(new Set(again.map(({ at }) => at).filter(Boolean)).size).toBeGreaterThan(15);
  expect(admitted(again)).toBe(20);
});

test("an agent that is alone is not slowed by what an outage seemed to teach", async () => {
  const lane = new ModelTraffic("auto").lane(laneOptions());
  await persist(lane, reply);
  await pass(30_000);
  let refusals = 5;
  const outage = persist(lane, () => (refusals-- > 0 ? failure("model_rate_limited") : reply()));
  await vi.runAllTimersAsync();
  expect(await outage).toMatchObject({ attempts: 6 });
  for (let step = 0; step < 10; step++) {
    const next = ask(lane);
    await pass();
    next.permit.settle(reply());
  }
});

test.each([
  [500, 1000],
  [30_000, 1000],
  [30_000, 9000],
  [3_600_000, 1000],
])("after light use %i ms ago, a fan-out that meets an outage of %i ms soon goes on", async (idleMs, outageMs) => {
  const traffic = new ModelTraffic("auto");
  for (let round = 0; round < 3; round++) {
    await persist(traffic.lane(laneOptions()), reply);
    await pass(idleMs);
    const mendedAt = performance.now() + outageMs;
    const answer = () => (performance.now() < mendedAt ? failure("model_rate_limited") : reply());
    const agents = Array.from({ length: 32 }, () => persist(traffic.lane(laneOptions()), answer));
    await Promise.all([...agents, vi.runAllTimersAsync()]);
    expect(performance.now() - mendedAt).toBeLessThan(outageMs + 10_000);
    await pass(idleMs);
  }
});

test("an aborted wait rejects with the reason, and leaves no timer and no place in the queue", async () => {
  const traffic = new ModelTraffic("auto");
  const [refused, failed] = [traffic.lane(laneOptions()), traffic.lane(laneOptions())];
  const permits = [await refused.admit(admission()), await failed.admit(admission())];
  permits[0].settle(failure("model_rate_limited", { retryAfterMs: 9000 }));
  permits[1].settle(failure("model_unavailable"));
  const abort = new AbortController();
  const waiting = [refused, failed].map((lane) => ask(lane, { signal: abort.signal }));
  await pass(100);
  abort.abort("enough");
  await pass();
  expect(waiting).toMatchObject([
    { error: "enough", waits: ["rate limit"] },
    { error: "enough", waits: ["retry"] },
  ]);
  expect(traffic.snapshot()).toMatchObject([{ inFlight: 0, queued: 0 }]);
  expect(vi.getTimerCount()).toBe(0);
});

test("a failing server is tried modelRetries more times, ever later, with no slot held between", async () => {
  const traffic = new ModelTraffic(1);
  const times = [];
  const ended = persist(traffic.lane(laneOptions({ modelRetries: 3 })), () => {
    times.push(performance.now());
    return failure("model_unavailable");
  });
  await pass();
  expect(await persist(traffic.lane(laneOptions()), reply)).toMatchObject({ attempts: 1 });
  await vi.runAllTimersAsync();
  expect(await ended).toMatchObject({ attempts: 4, fault: { code: "model_unavailable" } });
  expect(times.slice(1).map((at, index) => Math.floor(Math.log2((at - times[index]) / 499)))).toEqual([0, 1, 2]);
});

test.each(["model_rejected", "model_overflow", "cancelled"])(
  "%s is not retried and stops nobody else",
  async (code) => {
    const traffic = new ModelTraffic(1);
    const [first, second] = askMany(traffic, 2);
    await pass();
    expect(first.permit.settle(failure(code))).toEqual({
      usage: expect.anything(),
      fault: failure(code).fault,
    });
    await pass();
    expect(second.permit).toBeDefined();
  },
);

test.each(["model_auth", "model_quota"])("%s fails all who wait, but not who comes later", async (code) => {
  const traffic = new ModelTraffic(1);
  const retrying = traffic.lane(laneOptions());
  (await retrying.admit(admission())).settle(failure("model_unavailable"));
  const [first, ...waiting] = [...askMany(traffic, 4), ask(retrying)];
  await pass();
  expect(first.permit.settle(failure(code)).fault.code).toBe(code);
  await pass(1000);
  expect(waiting.map(({ error }) => error.code)).toEqual([code, code, code, code]);
  expect((await persist(retrying, reply)).fault).toBeUndefined();
});

test.each([undefined, 1000])(
  "an endpoint that only refuses (Retry-After %s) stops all within a minute",
  async (retryAfterMs) => {
    const traffic = new ModelTraffic("auto");
    let requests = 0;
    const began = performance.now();
    const agents = Array.from({ length: 100 }, () =>
      persist(traffic.lane(laneOptions()), () => {
        requests++;
        return failure("model_rate_limited", { retryAfterMs });
      }).catch((fault) => ({ fault })),
    );
    await vi.runAllTimersAsync();
    for (const { fault } of await Promise.all(agents)) {
      expect(fault).toMatchObject({ code: "model_quota", message: expect.stringContaining("The provider said") });
    }
    expect(performance.now() - began).toBeLessThan(60_000);
    expect(requests).toBe(100 + 6);
  },
);

test("a wait of hours is a spent quota", async () => {
  const lane = new ModelTraffic("auto").lane(laneOptions());
  const { fault, attempts } = await persist(lane, () => failure("model_rate_limited", { retryAfterMs: 7_200_000 }));
  expect([attempts, fault.code, fault.message]).toEqual([1, "model_quota", expect.stringContaining("120 minutes")]);
});

test("a request that is always refused while others are served fails alone", async () => {
  const traffic = new ModelTraffic("auto");
  let outcome = null;
  const tooLarge = () => failure("model_rate_limited", { retryAfterMs: 1000 });
  void persist(traffic.lane(laneOptions()), tooLarge).then((settled) => {
    outcome = settled;
  });
  const other = traffic.lane(laneOptions());
  const others = (async () => {
    for (; !outcome; await sleep(100)) expect((await persist(other, reply)).fault).toBeUndefined();
  })();
  await vi.runAllTimersAsync();
  await others;
  expect(outcome.fault.code).toBe("model_rate_limited");
});
