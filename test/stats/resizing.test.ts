import { expect, test } from "vitest";
import { batchWorld } from "../batch/support.ts";
import { gate, jobOf, task } from "../support/gates.ts";
import { callsAll, says } from "../support/model.ts";
import { until } from "../support/world.ts";

/** Four tasks, of which the first starts three subagents. Each other reply is held until `release`. */
async function heldBatch() {
  const held = gate();
  const asked = new Set<string>();
  const world = await batchWorld(
    ["parent", "t1", "t2", "t3"].map((id) => ({ id, prompt: id })),
    {
      settings: { concurrency: { tasks: 1, subagents: 1 } },
      async script(request) {
        const job = jobOf(request);
        if (job === "parent" && request.step === 0) return callsAll(task("s1"), task("s2"), task("s3"));
        asked.add(job);
        await held.opened;
        return says("Done.");
      },
    },
  );
  return { world, release: held.open, asked: () => [...asked].sort(), untilAsked: (n) => until(() => asked.size >= n) };
}

test.for(["a daemon", "itself"])(
  "a batch hosted by %s follows tasks and subagents, with work in flight",
  async (host) => {
    const { world, release, asked, untilAsked } = await heldBatch();
    if (host === "a daemon") await world.run(["start", "--detach"]);
    const running = world.start(world.args());
    await untilAsked(1);

    await world.run(["config", "set", "concurrency.tasks", "3"]);
    await untilAsked(3);
    world.setSettings({ concurrency: { tasks: 3, subagents: 2 } });
    await untilAsked(4);
    expect(asked()).toEqual(["s1", "s2", "t1", "t2"]);

    world.write(`${world.state}/settings.json`, '{ "concurrency": { "tasks": 0 } }');
    const log = () => (host === "itself" ? running.output.stderr : world.read(`${world.state}/daemon.log`));
    await until(() => log().includes("keeps its earlier concurrency"));
    world.setSettings({ concurrency: { tasks: 1, subagents: 1 } });
    release();
    expect((await running.exited).status).toBe(0);
    expect(world.statuses()).toEqual(["done", "done", "done", "done"]);
    expect(world.model.requests).toHaveLength(8);
  },
);

test("--concurrency holds against the settings", async () => {
  const { world, release, asked, untilAsked } = await heldBatch();
  const running = world.start(world.args("--concurrency", "1", "--json"));
  await untilAsked(1);
  world.setSettings({ concurrency: { tasks: 4, subagents: 3 } });
  await untilAsked(3);
  expect(asked()).toEqual(["s1", "s2", "s3"]);
  release();
  expect(JSON.parse((await running.exited).stdout).stats.limits).toMatchObject({ tasks: 1, subagents: 3 });
});

test("a daemon goes back to the default when a size is unset", async () => {
  const { world, release, asked, untilAsked } = await heldBatch();
  await world.run(["start", "--detach"]);
  const running = world.start(world.args());
  await untilAsked(1);
  await world.run(["config", "unset", "concurrency.tasks"]);
  await untilAsked(4);
  expect(asked()).toEqual(["s1", "t1", "t2", "t3"]);
  release();
  expect((await running.exited).status).toBe(0);
});
