import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { bareResult, isTestFile } from "../../src/batch/result.ts";
import { formatFor } from "../../src/batch/results-format.ts";
import { compileAnswerSchema } from "../../src/core/answer-schema.ts";
import { deferred } from "../../src/core/waiting.ts";
import { jobOf, task } from "../support/gates.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld, jsonLines } from "../support/world.ts";
import { obedient, write } from "./obedient.ts";
import { batchWorld } from "./support.ts";

const numbered = (count: number, fields = (_: number) => ({})) =>
  Array.from({ length: count }, (_, at) => ({ id: `t${at}`, prompt: `Task ${at}`, ...fields(at) }));

test("checks, attempts and order decide each status, and the same command does only what has not succeeded", async () => {
  const tasks = [
    { id: "last", prompt: "say three", after: ["plain", "second-try"] },
    { id: "plain", prompt: `${write("a.test.js", "a")}\nsay one` },
    {
      id: "second-try",
      prompt: "say early\nelse\n$ touch fixed\nsay two",
      verify: "ls fixed",
      setup: "echo >> setups",
    },
    { id: "hopeless", prompt: "Try", verify: "echo 'Error: 3 tests failed'; exit 4" },
    { id: "behind", prompt: "Never", after: "hopeless" },
    { id: "refused", prompt: "$ rm -r src" },
  ];
  const world = await batchWorld(tasks);
  const first = await world.batch("--retry-model", "stronger", "--attempts", "2", "--deny", "Bash(rm:*)");

  expect(first.status).toBe(1);
  expect(world.results()).toMatchObject([
    { id: "last", status: "done", answer: "three", error: null, attempts: 1, branch: null, changedNothing: true },
    { id: "plain", status: "done", changedFiles: ["a.test.js"], changedTestFiles: ["a.test.js"] },
    { id: "second-try", status: "verified", answer: "two", attempts: 2 },
    { id: "hopeless", status: "failed", attempts: 2, error: "The check failed (exit 4): Error: 3 tests failed" },
    { id: "behind", status: "skipped", sessionId: null },
    { id: "refused", status: "done", denials: [{ summary: "Bash(rm -r src)" }] },
  ]);
  expect(world.byId()["second-try"].changedNothing).toBeUndefined();
  expect(first.stdout).toContain("1 × The check failed (exit 4): Error: N tests failed (hopeless)");
  const requestsOf = (start: string) => world.model.requests.filter(({ prompt }) => prompt.startsWith(start));
  expect(requestsOf("say early").map(({ body }) => body.model)).toEqual(["scripted", "stronger", "stronger"]);
  expect(requestsOf("say early")[1].messages.at(-1).text).toMatch(/\$ ls fixed\n.*No such file/);
  expect(requestsOf("say three")[0].prompt).toMatch(/"plain".*\none\n\n.*"second-try".*\ntwo/);

  const before = world.byId();
  world.model.requests.length = 0;
  const changes = { hopeless: { verify: "true" }, refused: { prompt: "Other" } };
  world.setTasks(tasks.map((task) => ({ ...task, ...changes[task.id] })));
  const second = await world.batch();
  expect(second).toMatchObject({ status: 0, stderr: expect.stringContaining("3 tasks already succeeded, 3 to do") });
  expect(world.model.requests.map(({ prompt }) => prompt.slice(0, 3)).sort()).toEqual(["Nev", "Oth", "Try"]);
  expect(world.results().slice(0, 3)).toEqual([before.last, before.plain, before["second-try"]]);
  expect(world.read("setups")).toBe("\n");
  expect((await world.run(["log", "second-try"])).stdout).toMatch(/Check failed.*touch fixed.*Check passed/s);
  const failed = await world.run(["log", before.hopeless.sessionId]);
  expect(failed.stdout).toMatch(/Task failed +The check failed \(exit 4\)/);
  expect(failed.stdout).not.toContain("Check passed");
});

test("no more than --concurrency tasks run at once, and checked tasks take turns in a folder outside git", async () => {
  let [inFlight, most] = [0, 0];
  const full = deferred();
  const script = async (request) => {
    most = Math.max(most, ++inFlight);
    if (inFlight === 3) full.resolve();
    await full.promise;
    inFlight--;
    return obedient(request);
  };
  const checked = { setup: "mkdir turn", verify: "rmdir turn" };
  const world = await batchWorld(
    numbered(12, (at) => (at > 6 ? checked : {})),
    { script },
  );
  expect((await world.batch("--concurrency", "3")).status).toBe(0);
  expect(most).toBe(3);
});

test("a canary projects the rest, a budget stops it, and a larger budget finishes it without redoing anything", async () => {
  const script = () => ({ text: "Done.", usage: { inputTokens: 1000, outputTokens: 1000 } });
  const settings = { maxOutputTokens: 1000, prices: { scripted: { input: 0, output: 1000 } } };
  const world = await batchWorld(numbered(8), { script, settings });

  const canary = await world.batch("--canary", "2");
  expect(canary.status).toBe(0);
  expect(canary.stdout).toMatch(/2 of 2 passed \(100%\)\. The other 6 would take about .*\$6\.00/);
  const stopped = await world.batch("--budget", "5", "--json");
  expect(stopped.status).toBe(1);
  expect(JSON.parse(stopped.stdout)).toMatchObject({
    counts: { done: 5, stopped: 3 },
    usage: { costUsd: 5 },
    stoppedBy: { code: "budget_spent" },
  });
  expect((await world.batch("--budget", "9")).status).toBe(0);
  expect(world.model.requests).toHaveLength(8);
});

test("a bad key stops the batch resumably, and so do first tasks that all fail for one cause", async () => {
  let isKeyBad = true;
  const script = () => (isKeyBad ? { status: 401, body: { error: { message: "Key revoked" } } } : says("Done."));
  const world = await batchWorld(numbered(30), { script });
  expect(await world.batch("--concurrency", "2")).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/Stopped: .*Key revoked/),
  });
  expect(world.statuses()).toEqual(Array(30).fill("stopped"));
  expect(world.model.requests.length).toBeLessThanOrEqual(2);

  isKeyBad = false;
  const { stdout } = await world.batch("--verify", "nmp test", "--attempts", "1");
  expect(stdout).toMatch(/Stopped: The first 5 tasks all failed for one cause: .*nmp: command not found/);
  expect(world.statuses()).toEqual([...Array(5).fill("failed"), ...Array(25).fill("stopped")]);
});

test("a task fails at the time limit or a failed setup, and stops at its own budget, while the batch goes on", async () => {
  const tasks = [
    { id: "slow", prompt: "$ sleep 100" },
    { id: "unready", prompt: "Go", setup: "exit 7" },
    { id: "costly", prompt: "word ".repeat(40_000) },
    { id: "last", prompt: "$ sleep 100" },
  ];
  const settings = { maxOutputTokens: 500, limits: { taskSeconds: 1, taskBudgetTokens: 30_000 } };
  const world = await batchWorld(tasks, { settings });
  await world.batch("--concurrency", "2");
  expect(world.results()).toMatchObject([
    { status: "failed", error: expect.stringContaining("time limit of 1 s") },
    { status: "failed", error: expect.stringMatching(/^Setup /), attempts: 0 },
    { status: "stopped", error: expect.stringContaining("task's budget") },
    { status: "failed" },
  ]);
});

test("bad input runs nothing and overwrites nothing", async () => {
  const world = await batchWorld([{ id: "a", prompt: "Go" }]);
  const overInput = await world.batch("--out", world.file);
  expect(overInput).toMatchObject({ status: 2, stderr: expect.stringContaining("the batch reads that file") });
  const dry = await world.run(["batch", "-", "--dry-run", "--prompt", "Port {{file}}"], {
    input: "id;file\n007;a.js\n",
  });
  expect(dry.stdout).toBe("007\n  prompt  Port a.js\n1 task\n");
  expect(world.model.requests).toEqual([]);
});

const SCHEMA = JSON.stringify({ type: "object", properties: { n: { type: "integer" } }, required: ["n"] });

test("--schema gives each answer as JSON, asking again when it does not fit; --replay repeats it with no model", async () => {
  const tasks = [
    { id: "a", prompt: 'say {"n":"one"}\nelse\nsay {"n":1}' },
    { id: "b", prompt: "say prose" },
  ];
  const world = await batchWorld(tasks, { files: { "schema.json": SCHEMA } });
  await world.batch("--schema", "schema.json");
  const expected = [
    { status: "done", answer: { n: 1 }, attempts: 2 },
    { status: "failed", attempts: 3, error: expect.stringContaining("not JSON") },
  ];
  expect(world.results()).toMatchObject(expected);

  const asked = world.model.requests.length;
  const id = world.results()[0].sessionId.split(".")[0];
  const replayed = await world.batch("--schema", "schema.json", "--fresh", "--replay", id, "--out", "-");
  expect(jsonLines(replayed.stdout)).toMatchObject(expected);
  expect(world.model.requests).toHaveLength(asked);
});

test("run --schema prints only JSON that fits", async () => {
  const model = await startModel([says('{"n":"one"}'), says('```json\n{ "n": 1 }\n```')]);
  const world = createWorld({ model, files: { "schema.json": SCHEMA } });
  expect(await world.run(["run", "Count", "--schema", "schema.json"])).toMatchObject({
    status: 0,
    stdout: '{"n":1}\n',
  });
  expect(model.requests[1].messages.at(-1).text).toContain("answer/n must be integer");
});

test("a schema with a misspelt keyword is refused, and extensions are not", async () => {
  await expect(compileAnswerSchema({ requried: ["n"] })).rejects.toThrow(/requried/);
  const draft7 = { $schema: "http://json-schema.org/draft-07/schema#", "x-note": 1, items: [{ type: "string" }] };
  expect((await compileAnswerSchema(draft7)).check("[1]")).toHaveProperty("problem");
});

test("CSV cells stay text in a spreadsheet", () => {
  const { header, line } = formatFor("out.CSV");
  const cells = ["=cmd|'/c calc'!A0", "+1", "-1", "@a", "007", "1e5", "3-4", "12", 'a,"b"\nc'];
  const rows = parse(header + cells.map((id) => line(bareResult(id, "done", null))).join(""), {
    bom: true,
    columns: true,
  });
  expect(rows.map(({ id }) => id)).toEqual([...cells.slice(0, -2).map((cell) => `'${cell}`), ...cells.slice(-2)]);
});

test("test files are known by the usual names", () => {
  const tests = [
    "a.test.ts",
    "src/a.spec.js",
    "test/a.js",
    "a/__tests__/b.js",
    "test_a.py",
    "a_test.go",
    "FooTest.java",
  ];
  expect([...tests, "latest.js", "src/contest/a.js", "testing.md"].filter(isTestFile)).toEqual(tests);
});

test("a provider's error fails one task with its cause, and a task's subagents spend from its budget", async () => {
  const script = (request) => {
    const job = jobOf(request);
    if (job === "Task 0") return { status: 400, body: { error: { message: "bad vibes" } } };
    if (job === "Task 1" || job === "middle") return callsAll(task(job === "middle" ? "deep" : "middle"));
    return job === "deep" ? calls("Glob", { pattern: `${request.step}` }) : says("Done.");
  };
  const settings = { maxOutputTokens: 500, limits: { taskBudgetTokens: 30_000 } };
  const world = await batchWorld(numbered(4), { script, settings });
  const { status, stdout } = await world.batch("--concurrency", "1", "--json");
  expect([status, JSON.parse(stdout).counts]).toMatchObject([1, { failed: 1, stopped: 1, done: 2 }]);
  const [refused, spender] = world.results();
  expect([refused.error, spender.error]).toEqual([
    expect.stringContaining("bad vibes"),
    expect.stringContaining("budget"),
  ]);
  const sent = world.model.requests.filter((request) => /Task 1|middle|deep/.test(jobOf(request)));
  const tokens = sent.reduce((sum, { body }) => sum + JSON.stringify(body).length / 4, 0);
  expect([tokens > 15_000, tokens <= 30_000]).toEqual([true, true]);
});
