import { expect, test } from "vitest";
import { connectToAnyVersion } from "../../src/client/connect.ts";
import { findOwner } from "../../src/state/claims.ts";
import { advise } from "../../src/stats/advice.ts";
import { TimeSheet } from "../../src/stats/time-sheet.ts";
import { obedient } from "../batch/obedient.ts";
import { batchWorld } from "../batch/support.ts";
import { recordsOf } from "../support/journal.ts";
import { startModel } from "../support/model.ts";
import { createWorld, until } from "../support/world.ts";
import { slowRuns } from "./slow-runs.ts";

const BATCH = ["batch", "tasks.jsonl", "--mode", "bypass"];

test.for([
  ["task slots", "tasks", { setting: "concurrency.tasks", value: 4 }, /a task slot \(2\).*try --concurrency 4\./],
  ["the unsafe pool", "unsafeTools", { setting: "concurrency.unsafeTools", value: 4 }, /for unsafeTools \(2\) while/],
  ["the rate limit", "rate limit", undefined, /waiting for the rate limit\. No setting will shorten it/],
])("the advice names the cause of a run slowed by %s", async ([name, cause, change, words]) => {
  const { tasks, settings, script } = slowRuns()[name];
  const world = createWorld({ model: await startModel(script()), settings, files: { "tasks.jsonl": tasks } });
  const { stdout } = await world.run(BATCH);
  expect(stdout).toMatch(/^Time: \d+% /m);
  expect(stdout).toMatch(words);

  // A run with nothing left to do does not hide the one that did the work.
  if (cause === "tasks") await world.run(BATCH);
  const { advice } = await world.json(["stats", "tasks.jsonl"]);
  expect([advice.cause, advice.change]).toEqual([cause, change]);
  expect(stdout).toContain(advice.text);
});

test("waits that a cancel ends are recorded: for a task slot, a pool, and the slots of setup and checks", async () => {
  const world = await batchWorld(
    [
      { id: "holds", prompt: "$ touch held && sleep 600" },
      { id: "checks", prompt: "later", verify: "true" },
      { id: "calls", prompt: "later\n$ touch never" },
      { id: "queued", prompt: "Unstarted." },
    ],
    {
      settings: { concurrency: { tasks: 3, unsafeTools: 1 } },
      async script(request) {
        if (request.prompt.startsWith("later")) await until(() => world.exists("held"));
        return obedient(request);
      },
    },
  );
  const running = world.start(world.args("--isolation", "none"));
  const id = await until(() => /b-[0-9a-f]+/.exec(running.output.stderr)?.[0]);
  const { connection: host } = await connectToAnyVersion(await findOwner(world.state, id));
  await until(async () => {
    const waits = Object.values(await host.call("batch.activities", { id })).filter((now) => now?.kind === "wait");
    return waits.length === 2 && waits.every(({ since }) => since < Date.now() - 5);
  });
  await host.close();
  running.child.kill("SIGINT");
  await running.exited;

  const spent = recordsOf(world).filter(({ type }) => type === "time.spent");
  const seen = Object.fromEntries(spent.map(({ agent, kind, waits = {} }) => [agent, [kind, ...Object.keys(waits)]]));
  expect(seen).toMatchObject({
    [`${id}.2`]: ["check", "unsafeTools"],
    [`${id}.3`]: ["wait", "unsafeTools"],
    [id]: ["wait", "tasks"],
  });
  expect((await world.run(["stats", "calls"])).stdout).toMatch(/^ {2}waiting for unsafeTools +[\d.]+ m?s +\d+%/m);
  expect(await world.run(["stats", `${id}.99`])).toMatchObject({ status: 2 });
});

const parts = (shares) => Object.entries(shares).map(([kind, share]) => ({ kind, share, ms: share * 1e4 }));
const IDLE = { cpu: 0.1, ownCpu: 0.1, mainThread: 0.1, workers: 0.1 };
const LIMITS = {
  workers: 1,
  tasks: 16,
  subagents: 4,
  safeTools: 32,
  unsafeTools: 8,
  modelRequests: 5,
  hasRateLimits: false,
};

test.for([
  [{ unsafeTools: 0.61, tool: 0.39 }, { tasks: 0.9 }, {}, "unsafeTools", 16, "CPU was 90% idle"],
  [{ unsafeTools: 0.6, tool: 0.4 }, {}, { load: { ...IDLE, cpu: 0.99, ownCpu: 0.7 } }, "cpu", undefined, "99% busy"],
  [{ unsafeTools: 0.6, tool: 0.4 }, {}, { load: { ...IDLE, cpu: 0.99 } }, "unsafeTools", 16, "10% of a busy CPU"],
  [{ model: 1 }, { tasks: 0.9 }, { load: { ...IDLE, ownCpu: 0.95 } }, "cpu", undefined, "No setting"],
  [{ model: 1 }, { tasks: 0.9 }, { load: { ...IDLE, mainThread: 0.95 } }, "cpu", undefined, "main thread"],
  [{ unsafeTools: 0.64, git: 0.24, setup: 0.12 }, {}, {}, "git", undefined, "holding the unsafeTools slots"],
  [{ setup: 0.02 }, {}, {}, "none", undefined, "Less than half of the run was timed"],
  [{ model: 1 }, { tasks: 0.5 }, { tasks: 20 }, "tasks", 20, "--concurrency 20"],
  [{ model: 0.7, "rate limit": 0.3 }, { tasks: 0.9 }, {}, "rate limit", undefined, "No setting"],
  [{ "rate limit": 1 }, {}, { limits: { ...LIMITS, hasRateLimits: true } }, "rate limit", undefined, "rateLimits"],
  [{ modelRequests: 0.8, model: 0.2 }, {}, {}, "modelRequests", 10, "concurrency.modelRequests 10"],
  [{ subagents: 0.5, model: 0.5 }, {}, { limits: undefined }, "subagents", undefined, "raise concurrency.subagents"],
  [{ unsafeTools: 0.8, git: 0.12, setup: 0.08 }, {}, {}, "git", undefined, "one at a time"],
  [{ model: 1 }, { tasks: 0.9 }, { load: { ...IDLE, workers: 0.95 } }, "workers", 2, "concurrency.workers 2"],
  [{ model: 1 }, { tasks: 0.9 }, { load: { ...IDLE, workers: 0.95, cpu: 1 } }, "cpu", undefined, "No setting"],
  [{ model: 1 }, { tasks: 0.9 }, { load: undefined }, "none", undefined, "too early"],
  [{ approval: 0.9, model: 0.1 }, {}, {}, "approval", undefined, "--allow"],
  [{ check: 1 }, { folder: 0.9 }, {}, "folder", undefined, "--isolation none"],
  [{ model: 0.95, unsafeTools: 0.05 }, { tasks: 0.1 }, {}, "none", undefined, "model, 95%"],
  [{ unsafeTools: 1 }, {}, { wallMs: 300 }, "none", undefined, "too short"],
])("advice for %j, queues %j, %j", ([time, queues, more, cause, value, words]) => {
  const figures = { wallMs: 1e4, tasks: 100, time: parts(time), queues: parts(queues), load: IDLE, limits: LIMITS };
  const advice = advise({ ...figures, ...more });
  expect([advice.cause, advice.change?.value]).toEqual([cause, value]);
  expect(advice.text).toContain(words);
});

test("a parent's wait for its subagent is not counted twice, nor the time that several tasks queued together", () => {
  const sheet = new TimeSheet("b-1");
  for (const record of [
    { type: "task.admitted", agent: "b-1", at: 1400, id: "a", agentId: "b-1.1", waits: { tasks: 400 } },
    { type: "task.admitted", agent: "b-1", at: 1500, id: "b", agentId: "b-1.2", waits: { tasks: 500 } },
    { type: "model.replied", agent: "b-1.1.1", at: 2000, durationMs: 300 },
    { type: "tool.ended", agent: "b-1.1", at: 2000, tool: "Task", durationMs: 300, waits: { subagents: 100 } },
  ]) {
    sheet.apply(record);
  }
  expect(sheet.stats()).toMatchObject({
    wallMs: 1000,
    time: [
      { kind: "model", ms: 300, share: 0.75 },
      { kind: "subagents", ms: 100, share: 0.25 },
    ],
    queues: [{ kind: "tasks", ms: 500, share: 0.5 }],
  });
});
