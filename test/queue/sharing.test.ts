import { describe, expect, test } from "vitest";
import { obedient } from "../batch/obedient.ts";
import { gate, never } from "../support/gates.ts";
import { until } from "../support/world.ts";
import { lacksRedis, queueWorld } from "./support.ts";

/** Only output costs, so that each request reserves and spends exactly a dollar. */
const settings = { maxOutputTokens: 1000, prices: { scripted: { input: 0, output: 1000 } } };
const forADollar = (request) => ({ ...obedient(request), usage: { outputTokens: 1000 } });
const tasksOf = (count: number, prompt: string) => Array.from({ length: count }, (_, at) => ({ id: `t${at}`, prompt }));

describe.skipIf(lacksRedis)("workers", () => {
  test("keep to one budget together, and a higher one finishes the work without paying twice", async () => {
    const busy = gate();
    const world = await queueWorld(tasksOf(6, "$ echo x >> log.txt"), {
      script: async (request) => {
        if (world.model.requests.length === 4) busy.open();
        await busy.opened;
        return forADollar(request);
      },
    });
    await Promise.all([1, 2].map(() => world.worker(["--mode", "bypass", "--concurrency", "2"], { settings })));
    const summary = await world.json(world.args("--budget", "5.1"));
    expect(world.model.requests).toHaveLength(5);
    expect(summary).toMatchObject({ usage: { costUsd: 5 }, stoppedBy: { code: "budget_spent" } });

    expect(await world.json(world.args("--budget", "12.1"))).toMatchObject({
      usage: { costUsd: 12 },
      counts: { done: 6 },
    });
    expect(world.model.requests).toHaveLength(12);
    for (const { branch } of world.results()) expect(world.git("show", `${branch}:log.txt`)).toBe("x");
  });

  test("stop at the budget while the submitter is away, and go on when it returns with more", async () => {
    const world = await queueWorld(tasksOf(3, "$ echo x >> log.txt"), { script: forADollar });
    const first = world.start(world.args("--budget", "1.1"));
    await until(() => world.redis.command("llen", "bull:runtime:wait") === "3");
    first.child.kill("SIGKILL");
    await first.exited;
    const worker = await world.worker(["--mode", "bypass", "--concurrency", "1"], { settings });
    await until(() => worker.output.stderr.match(/: stopped: The budget/g)?.length === 3);
    expect(world.model.requests).toHaveLength(1);
    expect(await world.json(world.args("--budget", "9"))).toMatchObject({ usage: { costUsd: 6 }, counts: { done: 3 } });
    for (const { branch } of world.results()) expect(world.git("show", `${branch}:log.txt`)).toBe("x");
  });

  test("get back what a dead one had reserved, and still count what it spent", async () => {
    const world = await queueWorld(tasksOf(1, "$ echo x >> log.txt"), {
      script: (request) => (world.model.requests.length === 2 ? never() : forADollar(request)),
    });
    const flags = ["--mode", "bypass", "--lease", "3"];
    const doomed = await world.worker(flags, { settings });
    // One dollar spent and one reserved by the first worker, and two needed by the second.
    const batch = world.json(world.args("--budget", "3.1"));
    await until(() => world.model.requests.length === 2);
    doomed.child.kill("SIGKILL");
    await world.worker(["--mode", "bypass"], { settings });
    expect(await batch).toMatchObject({ usage: { costUsd: 3 }, counts: { done: 1 } });
    expect(world.git("show", `${world.byId().t0.branch}:log.txt`)).toBe("x");
  });

  test("all wait when the provider refuses one, and one that is told to end finishes its task first", async () => {
    const refused = gate();
    const arrivals: number[] = [];
    let refusedAt: number;
    const world = await queueWorld(
      [
        { id: "refused", prompt: "say Refused." },
        { id: "other", prompt: "$ true" },
      ],
      {
        script: async (request) => {
          if (refusedAt) arrivals.push(performance.now() - refusedAt);
          if (refusedAt || request.prompt.startsWith("$")) return refused.opened.then(() => obedient(request));
          await until(() => world.model.requests.length === 2);
          refusedAt = performance.now();
          return { status: 429, headers: { "retry-after": "4" } };
        },
      },
    );
    const workers = await Promise.all([1, 2].map(() => world.worker(["--mode", "bypass", "--concurrency", "1"])));
    const batch = world.batch();
    await until(() => world.redis.command("keys", "runtime:pause:*") || arrivals.length > 0);
    for (const worker of workers) worker.child.kill("SIGTERM");
    for (const worker of workers) await worker.says("Finishing 1 task");
    refused.open();
    expect((await batch).status).toBe(0);
    expect(arrivals.map((ms) => ms > 3900)).toEqual([true, true]);
    for (const worker of workers) expect((await worker.exited).status).toBe(0);
  });
});
