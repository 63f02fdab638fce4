// How much of a provider's limit a batch uses, and how often it is refused. Build first, then:
//   npx tsx bench/rate-limits.ts [part of a scenario's name]
import { setTimeout as sleep } from "node:timers/promises";
import { jsonl } from "../test/batch/obedient.ts";
import { calls, says } from "../test/support/model-server.ts";
import { fixedWindow, type Limiter, slidingWindow, tokenBucket } from "../test/traffic/limiters.ts";
import { inWorld } from "./measure.ts";

const [TASKS, STEPS, CONCURRENCY] = [200, 5, 64];
const TOKENS_A_MINUTE = 1_000_000;

interface Scenario {
  name: string;
  latencyMs: number;
  requests?: Limiter;
  tokens?: Limiter;
  inFlight?: number;
  /** The least time in which the provider would serve all this. */
  idealMs(served: { requests: number; tokens: number; busyMs: number }): number;
}

const perSecond = (name: string, limiter: typeof tokenBucket): Scenario => ({
  name: `20 requests a second, ${name}`,
  latencyMs: 100,
  requests: limiter(20, 1000),
  // The first second's requests need no wait.
  idealMs: ({ requests }) => ((requests - 20) / 20) * 1000,
});

const SCENARIOS: Scenario[] = [
  perSecond("token bucket", tokenBucket),
  perSecond("fixed window", fixedWindow),
  perSecond("sliding window", slidingWindow),
  { name: "8 requests in flight", latencyMs: 400, inFlight: 8, idealMs: ({ busyMs }) => busyMs / 8 },
  {
    name: "1,000,000 tokens a minute, token bucket",
    latencyMs: 100,
    tokens: tokenBucket(TOKENS_A_MINUTE, 60_000),
    idealMs: ({ tokens }) => (tokens / TOKENS_A_MINUTE - 1) * 60_000,
  },
];

const files = {
  ...Object.fromEntries(Array.from({ length: STEPS }, (_, step) => [`${step}.txt`, "A line of text.\n".repeat(40)])),
  "tasks.jsonl": jsonl(Array.from({ length: TASKS }, (_, index) => ({ prompt: `Task ${index}` }))),
};

async function measure(scenario: Scenario): Promise<object> {
  const served = { requests: 0, tokens: 0, busyMs: 0 };
  let [refused, inFlight, firstAt, lastAt] = [0, 0, Infinity, 0];
  const { counts } = await inWorld(
    async ({ step, body }) => {
      const now = performance.now();
      firstAt = Math.min(firstAt, now);
      const usage = { inputTokens: Math.ceil(JSON.stringify(body).length / 4), outputTokens: 20 };
      const tokens = usage.inputTokens + usage.outputTokens;
      const isFull = inFlight >= (scenario.inFlight ?? Infinity);
      const waitMs = isFull ? 1000 : (scenario.requests?.take(now, 1) ?? scenario.tokens?.take(now, tokens));
      if (waitMs) {
        refused += 1;
        const headers = { "retry-after": `${Math.ceil(waitMs / 1000)}` };
        return { status: 429, headers, body: { error: { message: "Too many requests." } } };
      }
      inFlight += 1;
      await sleep(scenario.latencyMs * (0.5 + Math.random()));
      inFlight -= 1;
      lastAt = performance.now();
      served.requests += 1;
      served.tokens += tokens;
      served.busyMs += lastAt - now;
      return { ...(step < STEPS - 1 ? calls("Read", { file_path: `${step}.txt` }) : says("Done.")), usage };
    },
    { files },
    (world) => world.json(["batch", "tasks.jsonl", "--concurrency", `${CONCURRENCY}`]),
  );
  return {
    limit: scenario.name,
    tasksDone: `${counts.done}/${TASKS}`,
    seconds: Number(((lastAt - firstAt) / 1000).toFixed(1)),
    shareOfLimitUsed: Number((scenario.idealMs(served) / (lastAt - firstAt)).toFixed(3)),
    refusalsPerServed: Number((refused / served.requests).toFixed(3)),
  };
}

for (const scenario of SCENARIOS.filter(({ name }) => name.includes(process.argv[2] ?? ""))) {
  console.log(JSON.stringify(await measure(scenario)));
}
