import { describe, expect, test } from "vitest";
import { write } from "../batch/obedient.ts";
import { gate } from "../support/gates.ts";
import { until } from "../support/world.ts";
import { heldAt, lacksRedis, queueWorld } from "./support.ts";

describe.skipIf(lacksRedis)("a batch on a queue", () => {
  test("gives 300 right results from three workers, with one killed and Redis restarted", {
    timeout: 400_000,
  }, async () => {
    const ids = Array.from({ length: 300 }, (_, at) => `t${at}`);
    const tasks = ids.map((id) => ({ id, prompt: write(`${id}.txt`, id) }));
    const world = await queueWorld(tasks, { redisArgs: () => ["--appendonly", "yes"] });
    const workers = await Promise.all([1, 2, 3].map(() => world.worker(["--concurrency", "4", "--lease", "6"])));
    const batch = world.batch();
    await until(() => world.model.requests.length > 100);
    workers[0].child.kill("SIGKILL");
    await until(() => world.model.requests.length > 300);
    await world.redis.kill();
    await workers[1].says("Lost the queue");
    await world.redis.start();
    const { status, stdout } = await batch;
    expect(status, stdout).toBe(0);

    const results = world.results();
    expect(results.map(({ id, status, changedFiles }) => [id, status, changedFiles])).toEqual(
      ids.map((id) => [id, "done", [`${id}.txt`]]),
    );
    expect(world.journal().match(/"task.ended"/g)).toHaveLength(300);
    const branches = world.git("for-each-ref", "--format=%(refname:short) %(parent)", "refs/heads/runtime").split("\n");
    const head = world.git("rev-parse", "HEAD");
    expect(branches.sort()).toEqual(results.map(({ branch }) => `${branch} ${head}`).sort());
    expect(world.git("show", ...results.map(({ id, branch }) => `${branch}:${id}.txt`))).toBe(ids.join(""));
    for (const { output } of workers) expect(output.stderr).toContain(": done");
    for (const { child } of workers.slice(1)) expect(child.exitCode).toBeNull();
  });

  test("counts one result when a worker that was given up for dead wakes and finishes", async () => {
    const held = gate();
    const world = await queueWorld([{ id: "a", prompt: "$ echo $HOME >> log.txt" }], { script: heldAt({ 1: held }) });
    const sleeper = await world.worker(["--mode", "bypass", "--lease", "2"]);
    const batch = world.batch();
    await until(() => world.model.requests.length === 2);
    sleeper.child.kill("SIGSTOP");
    const other = await world.worker();
    await until(() => world.model.requests.length === 4);
    sleeper.child.kill("SIGCONT");
    held.open();
    await sleeper.says("a: no longer wanted");
    expect((await batch).status).toBe(0);
    expect(world.journal().match(/"task.ended"/g)).toHaveLength(1);
    expect(world.git("show", `${world.byId().a.branch}:log.txt`)).toBe(other.world.home);
  });

  test("finishes even when Redis comes back empty", async () => {
    const held = gate();
    const tasks = ["a", "b", "c"].map((id) => ({ id, prompt: `$ echo ${id} >> log.txt` }));
    const world = await queueWorld(tasks, { script: heldAt({ 1: held }) });
    await world.worker(["--mode", "bypass", "--concurrency", "1"]);
    const batch = world.batch();
    await until(() => world.journal().includes("tool.ended"));
    await world.redis.kill();
    await world.redis.start();
    held.open();
    expect((await batch).status).toBe(0);
    for (const { id, branch } of world.results()) expect(world.git("show", `${branch}:log.txt`)).toBe(id);
  });
});
