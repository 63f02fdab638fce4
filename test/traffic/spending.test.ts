import { expect, test } from "vitest";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld, jsonLines } from "../support/world.ts";
import { BATCH, resultsOf, statusesOf, taskFile } from "./batches.ts";

const prices = { scripted: { input: 3, output: 15 } };
const look = (step: number) => calls("Read", { file_path: "tasks.jsonl", offset: step + 1, limit: 1 });

/** A model that keeps its own bill, and writes as much as `outputTokens` if the request's cap lets it. */
async function billingModel(script, outputTokens = 400) {
  const bill = { usd: 0, tokens: 0, requests: 0 };
  const model = await startModel((request) => {
    const cap = request.body.max_tokens ?? Infinity;
    const usage = {
      inputTokens: Math.ceil(JSON.stringify(request.body).length / 4),
      outputTokens: Math.min(cap, outputTokens),
    };
    bill.usd += (usage.inputTokens * 3 + usage.outputTokens * 15) / 1e6;
    bill.tokens += usage.inputTokens + usage.outputTokens;
    bill.requests += 1;
    return { ...(cap < outputTokens ? { text: "Half an ans", finish: "length" } : script(request)), usage };
  });
  return { model, bill };
}

test("200 tasks at once use a dollar budget without passing it, and a higher one finishes them", async () => {
  const { model, bill } = await billingModel(({ step }) => (step < 1 ? look(step) : says("Done.")));
  const world = createWorld({ model, files: { "tasks.jsonl": taskFile(200) }, settings: { prices } });

  const first = await world.run([...BATCH, "--budget", "2"]);
  expect(first.status).toBe(1);
  expect(first.stdout + first.stderr).toContain("--budget");
  expect(bill.usd).toBeLessThanOrEqual(2);
  expect(bill.usd).toBeGreaterThan(1.6);
  expect(resultsOf(world)).toHaveLength(200);
  expect(statusesOf(world).filter((status) => status !== "done")).toEqual(["stopped"]);

  expect((await world.run([...BATCH, "--budget", "2"])).status).toBe(1);
  expect(bill.usd).toBeLessThanOrEqual(2);

  expect((await world.run([...BATCH, "--budget", "50"])).status).toBe(0);
  expect([statusesOf(world), bill.requests]).toEqual([["done"], 400]);
  expect(resultsOf(world).reduce((sum, { usage }) => sum + usage.costUsd, 0)).toBeCloseTo(bill.usd, 4);
});

test("a session and its 200 subagents share a token budget", async () => {
  const task = (index: number) => ["Task", { description: "Look", prompt: `Part ${index}` }];
  const { model, bill } = await billingModel(({ prompt, step }) =>
    prompt.includes("Fan out") ? callsAll(...Array.from({ length: 200 }, (_, index) => task(index))) : look(step),
  );
  const settings = { concurrency: { subagents: 200 }, limits: { budgetTokens: 400_000, maxSubagents: 200 } };
  const world = createWorld({ model, files: { "tasks.jsonl": taskFile(200) }, settings });
  const { status, stdout } = await world.run(["run", "--json", "Fan out"]);
  const result = jsonLines(stdout).at(-1);
  expect([status, result.status]).toEqual([1, "stopped"]);
  expect(stdout).toContain("limits.budgetTokens");
  expect(bill.tokens).toBeLessThanOrEqual(400_000);
  expect(bill.tokens).toBeGreaterThan(320_000);
  expect(result.usage.inputTokens + result.usage.outputTokens).toBe(bill.tokens);
});

test("a reply that the budget cut short is no answer, and is asked for again once there is money", async () => {
  const { model, bill } = await billingModel(() => says("The whole answer."), 8000);
  const world = createWorld({ model, settings: { prices } });
  const cut = await world.run(["run", "--budget", "0.1", "Explain"]);
  expect([cut.status, cut.stdout, bill.requests]).toEqual([1, "", 1]);
  expect(cut.stderr).toContain("budget of $0.1");
  expect(bill.usd).toBeLessThanOrEqual(0.1);
  expect(await world.run(["run", "--continue", "--budget", "1"])).toMatchObject({
    status: 0,
    stdout: "The whole answer.\n",
  });
});

test("a task's budget stops that task alone", async () => {
  const { model } = await billingModel(({ prompt, step }) => (prompt.includes("Task 0") ? look(step) : says("Done.")));
  const settings = { prices, limits: { taskBudgetUsd: 0.15 } };
  const world = createWorld({ model, files: { "tasks.jsonl": taskFile(12) }, settings });
  for (let run = 0; run < 2; run++) {
    expect((await world.run([...BATCH, "--concurrency", "1"])).status).toBe(1);
    const [spender, ...more] = resultsOf(world).filter(({ status }) => status !== "done");
    expect([spender.id, spender.status, more]).toEqual(["t0", "stopped", []]);
    expect(JSON.stringify(spender.error)).toContain("limits.taskBudgetUsd");
    expect(spender.usage.costUsd).toBeLessThanOrEqual(0.15);
    expect(spender.usage.costUsd).toBeGreaterThan(0.12);
  }
});

test("a dollar budget for a model with no price is refused before anything runs", async () => {
  const world = createWorld({ model: await startModel([]), files: { "tasks.jsonl": taskFile(2) } });
  for (const command of [["run", "Hello"], BATCH]) {
    expect(await world.run([...command, "--budget", "1"])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('"prices"'),
    });
  }
});
