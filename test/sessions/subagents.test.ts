import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate, jobOf, never, task } from "../support/gates.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld, until } from "../support/world.ts";

const names = (count: number) => Array.from({ length: count }, (_, at) => `child ${at}`);
const fanOut = (count: number) => callsAll(...names(count).map((name) => task(name)));

test("subagents run on worker threads, many to a thread, and each hands back one message", async () => {
  const all = gate();
  const model = await startModel(async (request) => {
    if (jobOf(request) === "parent") return request.step === 0 ? fanOut(6) : says(request.results.join("|"));
    if (request.step === 0) return all.opened.then(() => calls("Read", { file_path: "a.txt" }));
    return says(`${jobOf(request)} read ${request.results[0].includes("alpha")}`);
  });
  const world = createWorld({ model, files: { "a.txt": "alpha" }, settings: { concurrency: { workers: 2 } } });
  const client = world.start(["start"], { input: "parent\n" });
  await until(() => model.requests.length === 7);
  const { agents, workers } = await world.json(["status"]);
  const [parent, ...children] = agents.map(({ threadId }) => threadId);
  expect(parent).toBe(0);
  expect(children).toHaveLength(6);
  expect(children).not.toContain(0);
  expect([new Set(children).size, workers.threads]).toEqual([2, 2]);
  all.open();
  expect((await client.exited).stdout.trim().split("|")).toEqual(names(6).map((name) => `${name} read true`));

  const { stdout } = await world.run(["log", agents[0].id]);
  expect(stdout).toMatch(
    /Action +Task\(child 0\)\n {2}│ ── s-\w+\.1 {2}general-purpose.*│ Action +Read\(a\.txt\).*\nObservation +child 0 read true/s,
  );
  expect((await world.run(["log", agents[2].id])).stdout).not.toContain("child 0");
});

test("one subagent's failure is one error with its cause, beside the others' results", async () => {
  const model = await startModel((request) => {
    const job = jobOf(request);
    if (job === "parent") return request.step === 0 ? fanOut(5) : says("ok");
    if (job === "child 1") return { status: 400, body: { error: { message: "bad vibes" } } };
    if (job === "child 2") return calls("Glob", { pattern: `${request.step}` });
    return says(job === "child 3" ? "" : `${job} done`);
  });
  expect((await createWorld({ model }).run(["run", "--max-steps", "3", "parent"])).status).toBe(0);
  expect(model.requests.at(-1).results).toEqual([
    "child 0 done",
    expect.stringContaining("bad vibes"),
    expect.stringContaining("limits.maxSteps"),
    expect.stringContaining("without an answer"),
    "child 4 done",
  ]);
});

test("nesting stops at maxDepth and cannot deadlock with every limit at 1", async () => {
  const model = await startModel((request) => {
    const job = jobOf(request);
    if (request.step > 0) return says(`(${request.results.join(",")})`);
    const mark = ["Bash", { command: `echo ${job} >> marks` }];
    return callsAll(mark, task(`${job}a`), task(`${job}b`), ["Glob", { pattern: "marks" }]);
  });
  const concurrency = { workers: 1, tasks: 1, subagents: 1, modelRequests: 1, safeTools: 1, unsafeTools: 1 };
  const world = createWorld({ model, settings: { concurrency, limits: { maxDepth: 2 } } });
  const { status, stdout } = await world.run(["run", "--mode", "bypass", "x"]);
  expect(status).toBe(0);
  expect(world.read("marks").trim().split("\n")).toEqual(["x", "xa", "xaa", "xab", "xb", "xba", "xbb"]);
  expect(stdout.match(/limits\.maxDepth/g)).toHaveLength(8);
  expect(model.requests.find((request) => jobOf(request) === "xaa").tools).not.toContain("Task");
});

test("the number of subagents is capped across the whole tree", async () => {
  const model = await startModel((request) =>
    request.step > 0
      ? says(request.results.join())
      : callsAll(...[1, 2, 3].map((at) => task(`${jobOf(request)}${at}`))),
  );
  const world = createWorld({ model, settings: { limits: { maxSubagents: 5 } } });
  expect((await world.run(["run", "x"])).stdout).toContain("limits.maxSubagents");
  expect(new Set(model.requests.map(jobOf)).size).toBe(6);
});

test("share_context starts a child from its parent's chain, which the journal does not store again", async () => {
  const model = await startModel([
    calls("Read", { file_path: "a.txt" }),
    callsAll(task("with", { share_context: true })),
    says("saw it"),
    callsAll(task("without")),
    says("did not"),
    says("ok"),
  ]);
  const world = createWorld({ model, files: { "a.txt": "needle-9431" } });
  await world.run(["run", "parent"]);
  const [, parent, sharing, , alone] = model.requests;
  expect(sharing.messages.slice(0, -1)).toEqual(parent.messages);
  expect(sharing.messages.at(-1).text).toMatch(/^with/);
  expect(alone.messages).toHaveLength(1);
  const [{ id }] = await world.json(["sessions"]);
  expect(readFileSync(join(world.state, "journals", `${id}.jsonl`), "utf8").match(/needle-9431/g)).toHaveLength(1);
});

test("a researcher changes nothing, nor does anyone it starts, and a type can have its own model", async () => {
  const change = [
    ["Write", { file_path: "w", content: "x" }],
    ["Bash", { command: "touch b" }],
  ];
  const model = await startModel((request) => {
    if (request.step > 0) return says("ok");
    const job = jobOf(request);
    if (job === "parent")
      return callsAll(task("look", { subagent_type: "researcher" }), task("?", { subagent_type: "chef" }));
    return job === "look" ? callsAll(...change, task("code", { subagent_type: "coder" })) : callsAll(...change);
  });
  const world = createWorld({ model, settings: { agentModels: { researcher: "small" } } });
  await world.run(["run", "--mode", "bypass", "parent"]);
  expect([world.exists("w"), world.exists("b")]).toEqual([false, false]);
  expect(model.requests.map((request) => `${jobOf(request)} ${request.body.model}`)).toEqual([
    "parent scripted",
    "look small",
    "code small",
    "code small",
    "look small",
    "parent scripted",
  ]);
  expect(model.requests.at(-1).results[1]).toContain("researcher");
});

test("send and cancel reach one subagent and leave its siblings alone", async () => {
  const rest = gate();
  const model = await startModel(async (request) => {
    const job = jobOf(request);
    if (job === "parent") return request.step === 0 ? fanOut(3) : says("ok");
    if (job === "child 0") return never();
    await rest.opened;
    return says(request.step === 0 ? "plain" : `heard ${request.messages.at(-1).text}`);
  });
  const world = createWorld({ model });
  const run = world.start(["run", "--json", "parent"]);
  const { sessionId } = await run.event("session.opened");
  await until(() => model.requests.length === 4);
  expect((await world.run(["cancel", `${sessionId}.1`])).status).toBe(0);
  expect((await world.run(["send", `${sessionId}.2`, "turn left"])).status).toBe(0);
  expect((await world.run(["send", `${sessionId}.9`, "anyone?"])).status).toBe(1);
  const follower = world.start(["attach", `${sessionId}.2`]);
  await until(() => follower.output.stdout.includes("turn left"));
  rest.open();
  expect((await run.exited).status).toBe(0);
  expect((await follower.exited).status).toBe(0);
  expect(model.requests.at(-1).results).toEqual([expect.stringContaining("cancelled"), "heard turn left", "plain"]);
});

test("a subagent that outlives limits.taskSeconds is stopped, and its parent is told", async () => {
  const model = await startModel([callsAll(task("child")), calls("Bash", { command: "sleep 600" }), says("ok")]);
  const world = createWorld({ model, settings: { limits: { taskSeconds: 0.2 } } });
  expect((await world.run(["run", "--mode", "bypass", "parent"])).status).toBe(0);
  expect(model.requests[2].results[0]).toContain("limits.taskSeconds");
});
