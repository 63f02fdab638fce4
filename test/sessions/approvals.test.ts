import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { jobOf, task } from "../support/gates.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld, isRunning, jsonLines, until } from "../support/world.ts";

const touch = (name: string) => ["Bash", { command: `touch ${name}` }];

test("a change waits for yes, or for no with a reason, and calls with results are not run again", async () => {
  const model = await startModel([
    callsAll(
      ["Edit", { file_path: "a", old_string: "old", new_string: "new" }],
      ["Bash", { command: "echo x >> log" }],
      touch("no"),
    ),
    says("ok"),
  ]);
  const world = createWorld({ model, files: { a: "old\n" } });
  const client = world.start(["start", "--json"]);
  client.send({ type: "prompt", text: "go" });
  const edit = await client.event("approval.requested");
  expect(edit).toMatchObject({
    tool: "Edit",
    input: { file_path: "a" },
    preview: expect.stringContaining("-old\n+new"),
  });
  expect(world.read("a")).toBe("old\n");
  client.send({ type: "approve", id: edit.id });
  client.send({ type: "approve", id: (await client.event("approval.requested", 1)).id });
  client.send({ type: "deny", id: (await client.event("approval.requested", 2)).id, reason: "use mkdir" });
  expect(await client.event("result")).toMatchObject({ status: "done", denials: [{ summary: "Bash(touch no)" }] });
  expect([world.read("a"), world.read("log"), world.exists("no")]).toEqual(["new\n", "x\n", false]);
  expect(model.requests[1].results[2]).toContain("use mkdir");
});

test("with nobody to answer, a call is denied at once, and the rule named does allow it", async () => {
  const model = await startModel((request) => {
    if (request.step > 0) return says("ok");
    return jobOf(request) === "parent" ? callsAll(task("child")) : callsAll(touch("made"));
  });
  const world = createWorld({ model });
  const { denials } = jsonLines((await world.run(["run", "--json", "parent"])).stdout).at(-1);
  expect((await world.run(["start"], { input: "parent\n" })).stderr).toContain(`--allow '${denials[0].rules[0]}'`);
  expect((await world.run(["start", "--json"], { input: '{"type":"prompt","text":"parent"}\n' })).status).toBe(0);
  expect(world.exists("made")).toBe(false);
  await world.run(["run", "--allow", denials[0].rules[0], "parent"]);
  expect(world.exists("made")).toBe(true);
});

test("nested subagents ask at once: equal questions are grouped, and an answer reaches its own calls alone", async () => {
  const model = await startModel((request) => {
    const job = jobOf(request);
    if (request.step > 0) return says("ok");
    if (job === "parent") return callsAll(task("same 1"), task("same 2"), task("middle"), task("denied"));
    if (job === "middle") return callsAll(task("same 3"), task("deep"));
    return job.startsWith("same")
      ? calls("Bash", { command: "echo x >> same", description: job })
      : callsAll(touch(job));
  });
  const world = createWorld({ model });
  const client = world.start(["start", "--json"]);
  client.send({ type: "prompt", text: "parent" });
  await client.event("approval.requested", 4);
  const groups = await world.json(["approvals"]);
  const groupFor = (word: string) => groups.find(({ preview }) => preview.includes(word));
  expect(["same", "deep", "denied"].map((word) => groupFor(word).count)).toEqual([3, 1, 1]);
  expect((await world.run(["approvals"])).stdout).toContain("3 agents");

  expect(await world.json(["approve", groupFor("same").id])).toEqual({ answered: 3 });
  await world.run(["deny", groupFor("denied").id, "not that"]);
  expect(await world.json(["approvals"])).toMatchObject([{ id: groupFor("deep").id }]);
  expect((await world.run(["approve", groupFor("denied").id])).status).toBe(1);
  client.send({ type: "approve", id: groupFor("deep").askers[0].id });
  await client.event("result");
  expect([world.read("same"), world.exists("deep"), world.exists("denied")]).toEqual(["x\nx\nx\n", true, false]);
});

test("always saves a rule outside the project, and none is lost when sessions save at once", async () => {
  const model = await startModel((request) => (request.step < 2 ? callsAll(touch(jobOf(request))) : says("ok")));
  const world = createWorld({ model });
  const jobs = ["a", "b", "c"];
  const clients = jobs.map(() => world.start(["start", "--json"]));
  await Promise.all(
    clients.map(async (client, at) => {
      client.send({ type: "prompt", text: jobs[at] });
      client.send({ type: "approve", id: (await client.event("approval.requested")).id, always: true });
      await client.event("result");
      expect(client.events().filter(({ type }) => type === "approval.requested")).toHaveLength(1);
    }),
  );
  expect(readdirSync(world.project).sort()).toEqual(jobs);
  expect((await world.json(["config", "get", "permissions.allow"])).toSorted()).toEqual(
    jobs.map((job) => `Bash(touch ${job})`),
  );
});

test("a waiting question outlives its client, and is asked again after the daemon is killed", async () => {
  const model = await startModel([callsAll(task("child")), callsAll(touch("made")), says("did"), says("ok")]);
  const world = createWorld({ model });
  const first = world.start(["start", "--json"]);
  first.send({ type: "prompt", text: "parent" });
  const { id } = await first.event("approval.requested");
  first.child.kill("SIGKILL");
  await first.exited;
  expect(await world.json(["approvals"])).toHaveLength(1);
  const { pid } = await world.json(["status"]);
  process.kill(pid, "SIGKILL");
  await until(() => !isRunning(pid));

  const second = world.start(["start", "--json", "--continue"]);
  expect(await second.event("approval.requested")).toMatchObject({ id });
  second.send({ type: "approve", id });
  expect(await second.event("result")).toMatchObject({ answer: "ok" });
  expect(world.exists("made")).toBe(true);
});

test("a change is put to the user only after the reads before it have run", async () => {
  const model = await startModel([
    callsAll(["Read", { file_path: "a" }], ["Write", { file_path: "a", content: "new\n" }]),
    says("ok"),
  ]);
  const world = createWorld({ model, files: { a: "old\n" } });
  const client = world.start(["start", "--json"]);
  client.send({ type: "prompt", text: "go" });
  expect(await client.event("tool.ended")).toMatchObject({ tool: "Read" });
  client.send({ type: "approve", id: (await client.event("approval.requested")).id });
  await client.event("result");
  expect(world.read("a")).toBe("new\n");
});
