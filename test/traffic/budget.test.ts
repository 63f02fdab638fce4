import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_USAGE } from "../../src/core/usage.ts";
import { Budget, requirePrice } from "../../src/orchestrator/traffic/budget.ts";
import { priced } from "../../src/orchestrator/traffic/cost.ts";
import { ModelTraffic } from "../../src/orchestrator/traffic/traffic.ts";
import { admission, failure, laneOptions, reply } from "./simulation.ts";

const inTokens = (tokens: number | null, parent?: Budget) => new Budget({ usd: null, tokens }, NO_USAGE, parent);
const laneOf = (budget: Budget, more = {}) => new ModelTraffic("auto").lane(laneOptions({ budget, ...more }));
const tokensOf = ({ spent }: Budget) => spent.inputTokens + spent.outputTokens;
const turn = () => new Promise((done) => setImmediate(done));

test("cached, cache-written and long prompts each have their price", () => {
  const short = { input: 3, output: 15, cachedInput: 0.3, cacheWrite: 3.75 };
  const price = { input: 6, output: 30, shortPrompt: { upToTokens: 10_000, price: short } };
  const tokens = { inputTokens: 10_000, outputTokens: 1000, cachedTokens: 6000, cacheWriteTokens: 2000 };
  expect(priced(tokens, price).costUsd).toBeCloseTo(0.006 + 0.0018 + 0.0075 + 0.015, 9);
  expect(priced({ ...tokens, inputTokens: 20_000 }, price).costUsd).toBeCloseTo(0.12 + 0.03, 9);
  expect(priced(tokens, undefined).costUsd).toBeNull();
});

test("a dollar budget refuses a model with no price, also a subagent's", async () => {
  const { endpoint, facts } = laneOptions({ facts: { contextTokens: 9000 } });
  expect(() => requirePrice({ usd: null, tokens: 5 }, endpoint, facts)).not.toThrow();
  await expect(
    laneOf(new Budget({ usd: 1, tokens: null }, NO_USAGE), { facts }).admit(admission()),
  ).rejects.toMatchObject({
    code: "bad_settings",
    remedy: expect.stringContaining('"prices"'),
  });
});

test("whatever the replies cost and in whatever order they come, no limit is passed and the batch's is used", async () => {
  const step = fc.record({ input: fc.integer({ min: 1, max: 2000 }), output: fc.nat(20_000), turns: fc.nat(20) });
  const agents = fc.array(fc.array(step, { minLength: 1 }), { minLength: 20, maxLength: 40 });
  const property = fc.asyncProperty(agents, async (scripts) => {
    const batch = new Budget({ usd: 1, tokens: null }, NO_USAGE);
    const tasks = Array.from({ length: 5 }, () => inTokens(30_000, batch));
    const work = scripts.map(async (script, index) => {
      const lane = laneOf(tasks[index % 5]);
      for (let count = 0; ; count++) {
        const { input, output, turns } = script[count % script.length];
        const permit = await lane.admit(admission({ inputTokens: input, inputTokensBound: 2000 }));
        for (let waited = 0; waited < turns; waited++) await null;
        permit.settle(reply(input, Math.min(output + 500, permit.maxOutputTokens)));
      }
    });
    for (const { reason } of await Promise.allSettled(work)) expect(reason.code).toBe("budget_spent");
    expect(batch.spent.costUsd).toBeLessThanOrEqual(1);
    expect(batch.spent.costUsd).toBeGreaterThan(0.98);
    expect(Math.max(...tasks.map(tokensOf))).toBeLessThanOrEqual(30_000);
  });
  await fc.assert(property, { seed: 4, numRuns: 40 });
});

test("a request waits for those in flight sooner than shrink, and a higher limit frees it", async () => {
  const budget = inTokens(10_000);
  await laneOf(budget).admit(admission());
  const waits = [];
  const second = laneOf(budget).admit(admission({ onWait: (cause) => waits.push(cause) }));
  expect(await Promise.race([second, turn()])).toBeUndefined();
  budget.setLimits({ usd: null, tokens: 20_000 });
  expect([(await second).maxOutputTokens, waits]).toEqual([8192, ["budget"]]);
});

test("a reply is cut by the budget only if it ran into a cap that the budget shrank", async () => {
  const settle = async (maxOutputTokens, finish) => {
    const permit = await laneOf(inTokens(1400)).admit(admission({ maxOutputTokens }));
    return [permit.maxOutputTokens, permit.settle(reply(100, permit.maxOutputTokens, { finish })).fault?.code];
  };
  expect(await settle(5000, "length")).toEqual([1000, "budget_spent"]);
  expect(await settle(5000, "complete")).toEqual([1000, undefined]);
  expect(await settle(700, "length")).toEqual([700, undefined]);
});

test("a task that waits on its own budget holds up no other, and its fault names its own setting", async () => {
  const batch = inTokens(100_000);
  const task = inTokens(9000, batch);
  const first = await laneOf(task).admit(admission());
  const second = laneOf(task).admit(admission());
  await laneOf(inTokens(9000, batch)).admit(admission());
  first.settle(reply(400, 8192));
  await expect(second).rejects.toMatchObject({ remedy: expect.stringContaining("limits.taskBudgetTokens") });
});

test("a broken stream is charged, and a cancelled wait gives back what it reserved", async () => {
  const budget = inTokens(30_000);
  const traffic = new ModelTraffic(1);
  const lane = () => traffic.lane(laneOptions({ budget }));
  const first = await lane().admit(admission());
  const abort = new AbortController();
  const queued = lane().admit(admission({ signal: abort.signal }));
  await turn();
  abort.abort("enough");
  await expect(queued).rejects.toBe("enough");
  first.settle({ ...failure("cancelled"), tokens: { inputTokens: 400, outputTokens: 600, cachedTokens: 0 } });
  expect((await lane().admit(admission({ maxOutputTokens: 50_000 }))).maxOutputTokens).toBe(30_000 - 1000 - 400);
});
