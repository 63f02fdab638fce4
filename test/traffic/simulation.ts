import { onTestFinished, vi } from "vitest";
import { NO_USAGE } from "../../src/core/usage.ts";
import type { Attempt, RateHeaders } from "../../src/model/client.ts";
import { Budget } from "../../src/orchestrator/traffic/budget.ts";
import { ModelTraffic } from "../../src/orchestrator/traffic/traffic.ts";
import type { Limiter } from "./limiters.ts";

/** A clock that only the test moves, and jitter that is the same at every run. */
export function useFakeTime(seed = 1) {
  vi.useFakeTimers({ loopLimit: 1_000_000 });
  const random = vi.spyOn(Math, "random").mockImplementation(seededRandom(seed));
  onTestFinished(() => {
    random.mockRestore();
    vi.useRealTimers();
  });
}

export const sleep = (ms: number) => new Promise((done) => setTimeout(done, ms));

function seededRandom(seed: number) {
  let state = seed * 7919 + 104_729;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

export const reply = (inputTokens = 100, outputTokens = 10, more = {}): Attempt => ({
  ok: true,
  message: { role: "assistant", text: "ok", calls: [] },
  tokens: { inputTokens, outputTokens, cachedTokens: 0 },
  finish: "complete",
  ...more,
});

export const failure = (code, rate?: RateHeaders, message = `The provider said ${code}.`): Attempt => ({
  ok: false,
  fault: { code, message, remedy: "" },
  rate,
});

export const laneOptions = ({ rateLimits = {}, modelRetries = 6, endpoint = {}, ...more } = {}) => ({
  endpoint: { baseUrl: "http://model.test/v1", apiKey: "secret", model: "m", maxOutputTokens: null, ...endpoint },
  facts: { contextTokens: 200_000, acceptsImages: false, price: { input: 3, output: 15 } },
  budget: new Budget({ usd: null, tokens: null }, NO_USAGE),
  isInteractive: false,
  settings: { rateLimits: { requestsPerMinute: null, tokensPerMinute: null, ...rateLimits }, limits: { modelRetries } },
  ...more,
});

export const admission = (more = {}) => ({
  inputTokens: 100,
  inputTokensBound: 400,
  signal: new AbortController().signal,
  onWait() {},
  ...more,
});

export interface Scenario {
  requests?: Limiter;
  tokens?: Limiter;
  inFlight?: { limit: number };
  /** The share of requests that is refused whatever the load. */
  randomRefusals?: number;
  /** What a refusal carries: whole seconds by default. */
  hints?: "none" | "seconds" | "milliseconds" | "headers";
  message?: string;
  latencyMs: number;
  /** Each latency is off by up to this share. */
  spread?: number;
  /** A busy machine: its first requests are slow to go and come back, and later ones now and then. */
  isLoaded?: boolean;
  tasks?: number;
  rateLimits?: object;
  seed?: number;
  /** Runs beside the batch. */
  meanwhile?(): Promise<void>;
}

/** Five-step tasks, 64 at once, against a simulated provider. */
export async function simulate(scenario: Scenario) {
  const { hints = "seconds", latencyMs, spread = 0.5, tasks = 200, rateLimits, seed = 1 } = scenario;
  useFakeTime(seed);
  const random = seededRandom(seed);
  const began = performance.now();
  const start = began - random() * 1000;
  const result = { served: 0, refused: 0, tokens: 0, busyMs: 0, failed: 0, elapsedMs: 0 };
  let inFlight = 0;

  const stallMs = () =>
    scenario.isLoaded ? random() * (performance.now() - began < 1500 ? 250 : random() < 0.03 ? 40 : 0) : 0;

  async function provider(inputTokens: number): Promise<Attempt> {
    await sleep(1 + random() * 8 + stallMs());
    const now = performance.now() - start;
    const isFull = inFlight >= (scenario.inFlight?.limit ?? Infinity) || random() < (scenario.randomRefusals ?? 0);
    const waitMs = isFull ? 1000 : scenario.requests?.take(now, 1) || scenario.tokens?.take(now, inputTokens + 50);
    const rate: RateHeaders =
      hints === "headers" ? { requests: scenario.requests?.state(now), tokens: scenario.tokens?.state(now) } : {};
    if (waitMs) {
      result.refused += 1;
      if (hints !== "none") rate.retryAfterMs = hints === "seconds" ? Math.ceil(waitMs / 1000) * 1000 : waitMs;
    } else {
      const busyMs = Math.round(latencyMs * (1 + spread * (2 * random() - 1)));
      inFlight += 1;
      result.served += 1;
      result.tokens += inputTokens + 50;
      await sleep(busyMs);
      inFlight -= 1;
      result.busyMs += busyMs;
    }
    await sleep(1 + random() * 4 + stallMs());
    return waitMs ? failure("model_rate_limited", rate, scenario.message) : reply(inputTokens, 50, { rate });
  }

  const traffic = new ModelTraffic("auto");
  async function runTask() {
    const lane = traffic.lane(laneOptions({ rateLimits }));
    for (let step = 0; step < 5; ) {
      const inputTokens = 1000 + 500 * step;
      const permit = await lane.admit(admission({ inputTokens }));
      const { fault, retryInMs } = permit.settle(await provider(inputTokens));
      if (fault) throw fault;
      if (retryInMs !== undefined) continue;
      step += 1;
      await sleep(random() * 10);
    }
  }
  let left = tasks;
  let saturated: typeof result | undefined;
  const slots = Array.from({ length: 64 }, async () => {
    await sleep(random() * 20);
    while (left-- > 0) await runTask().catch(() => result.failed++);
    result.elapsedMs = performance.now() - began;
    saturated ??= { ...result };
  });
  await Promise.all([...slots, scenario.meanwhile?.(), vi.runAllTimersAsync()]);
  // Once tasks run out, the few that are left may not ask for all that is allowed.
  return { ...result, saturated: saturated ?? result };
}
