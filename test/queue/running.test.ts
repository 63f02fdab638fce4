import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { write } from "../batch/obedient.ts";
import { gate } from "../support/gates.ts";
import { until } from "../support/world.ts";
import { heldAt, lacksRedis, queueWorld, stepsOf } from "./support.ts";

describe.skipIf(lacksRedis)("a batch on a queue", () => {
  test("ends with the branches, results, transcripts and landing of a local run", async () => {
    const tasks = [
      { id: "a", prompt: `${write("a.txt", "A\n")}\nsay Made a.` },
      { id: "b", prompt: `${write("b.txt", "no")}\nelse\n$ echo yes > b.txt`, verify: "grep -q yes b.txt" },
      {
        id: "both",
        prompt: "$ cat ../a.txt ../b.txt made > both.txt",
        after: ["a", "b"],
        cwd: "project/sub",
        setup: "echo S > made",
      },
      { id: "bad", prompt: "say Nothing.", verify: "false" },
      { id: "late", prompt: "say Never.", after: ["bad"] },
    ];
    const world = await queueWorld(tasks, { files: { "sub/x": "", "AGENTS.md": "Keep it tidy.\n" } });
    const worker = await world.worker();
    const { status, stdout, stderr } = await world.batch("--attempts", "2");
    expect(world.statuses(), stderr + stdout).toEqual(["done", "verified", "done", "failed", "skipped"]);
    expect(status).toBe(1);
    expect(stdout).toContain("runtime land");
    const { a, both } = world.byId();
    expect(world.git("show", `${both.branch}:sub/both.txt`)).toBe("A\nyes\nS");
    expect(world.model.requests.find(({ prompt }) => prompt.includes("both.txt")).prompt).toContain("Made a.");
    expect(world.model.requests.every(({ body }) => JSON.stringify(body).includes("Keep it tidy."))).toBe(true);
    expect((await world.run(["log", a.sessionId])).stdout).toMatch(/Write.*a\.txt[\s\S]*Made a\./);
    expect(world.redis.command("keys", "runtime:b-*")).toBe("");
    await until(() => readdirSync(join(worker.world.state, "journals")).length === 0);
    expect(readdirSync(join(worker.world.state, "worktrees"))).toEqual([]);

    const comparable = () =>
      world
        .results()
        .map(({ usage, durationMs, sessionId, branch, ...rest }) => ({ ...rest, branch: branch?.split("/").at(-1) }));
    const queued = comparable();
    const asked = world.model.requests.length;
    world.setTasks(tasks.slice(0, 3));
    expect((await world.batch()).stderr).toContain("3 tasks already succeeded");
    expect(world.model.requests).toHaveLength(asked);
    expect((await world.run(["land", world.file, "--mode", "bypass"])).stdout).toContain("git merge");

    world.setTasks(tasks);
    const local = ["batch", world.file, "--out", "../results.jsonl", "--mode", "bypass", "--attempts", "2", "--fresh"];
    await world.run(local, { env: { RUNTIME_BASE_URL: world.model.baseUrl, RUNTIME_MODEL: "scripted" } });
    expect(queued).toEqual(comparable());
  });

  test("goes on while the submitter is away, and nothing is done twice when it comes back", async () => {
    const held = gate();
    const tasks = ["a", "b", "c"].map((id) => ({ id, prompt: write(`${id}.txt`, id) }));
    const world = await queueWorld([...tasks, { id: "last", prompt: "$ cat a.txt > d.txt", after: ["a"] }], {
      script: heldAt({ 1: held }),
    });
    const worker = await world.worker(["--mode", "bypass", "--concurrency", "1"]);
    const first = world.start(world.args());
    await until(() => world.journal().includes("tool.ended"));
    await until(() => world.redis.command("llen", "bull:runtime:wait") === "2");
    first.child.kill("SIGHUP");
    await first.exited;
    held.open();
    for (const id of ["a", "b", "c"]) await worker.says(`${id}: done`);
    expect(world.model.requests).toHaveLength(6);

    const { usage } = await world.json(world.args());
    expect(world.statuses()).toEqual(["done", "done", "done", "done"]);
    expect(world.model.requests).toHaveLength(8);
    expect(world.git("show", `${world.byId().last.branch}:d.txt`)).toBe("a");
    expect(world.journal().match(/"model.replied"/g)).toHaveLength(8);
    expect(usage.inputTokens).toBe(world.results().reduce((sum, result) => sum + result.usage.inputTokens, 0));
  });

  test("takes a pause and a correction, and after a cancel goes on from its last step on another worker", async () => {
    const [second, third] = [gate(), gate()];
    const prompt = "$ echo one >> log.txt\n$ true\n$ echo two >> log.txt";
    const world = await queueWorld(
      [
        { id: "a", prompt },
        { id: "waits", prompt: "say Hi." },
      ],
      {
        script: heldAt({ 1: second, 2: third }),
      },
    );
    const flags = ["--mode", "bypass", "--concurrency", "1"];
    const before = await world.worker(flags);
    const first = world.start(world.args());
    await until(() => world.model.requests.length === 2);
    await world.run(["pause", world.file]);
    await world.run(["send", world.file, "Mind the gap."]);
    await until(() => world.journal().includes("steer.queued"));
    second.open();
    await until(() => world.journal().match(/"tool.ended"/g)?.length === 2);
    expect(world.model.requests).toHaveLength(2);
    await world.run(["resume", world.file]);
    await until(() => world.model.requests.length === 3);
    expect(world.model.requests[2].messages.at(-1).text).toContain("Mind the gap.");
    first.child.kill("SIGINT");
    expect((await first.exited).status).toBe(130);
    expect(world.statuses()).toEqual(["stopped", "stopped"]);
    before.child.kill("SIGTERM");
    expect((await before.exited).status).toBe(0);
    expect(world.model.requests).toHaveLength(3);

    third.open();
    const after = await world.worker(flags);
    expect((await world.batch()).status).toBe(0);
    const resumed = world.model.requests.slice(3).find((request) => request.prompt.includes("log.txt"));
    expect(stepsOf(resumed)).toBe(2);
    expect(resumed.messages.at(-1).text).toContain(after.world.state);
    const { a } = world.byId();
    expect(a).toMatchObject({ changedFiles: ["log.txt"], branch: expect.stringMatching(/\/a$/) });
    expect(world.git("show", `${a.branch}:log.txt`)).toBe("one\ntwo");
  });
});
