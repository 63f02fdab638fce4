import { execFile } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { gate, jobOf, never, task } from "../support/gates.ts";
import { journalOf, recordsOf } from "../support/journal.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { CLI, createWorld, isRunning, until } from "../support/world.ts";

/** Appends to `log`, then stays, with its pid in `pid`. */
const LINGERING = "echo x >> log; echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600";

test.each([
  ["SIGKILL", (_world, pid) => process.kill(pid, "SIGKILL")],
  ["SIGTERM", (_world, pid) => process.kill(pid, "SIGTERM")],
  ["runtime stop", (world) => world.run(["stop"])],
])("after %s of the daemon, no command lives on and only unfinished work is done", async (_, end) => {
  const model = await startModel((request) => {
    const job = jobOf(request);
    if (job === "parent")
      return request.step === 0 ? callsAll(task("quick"), task("slow")) : says(request.results.join("|"));
    if (job === "quick") return says("quick done");
    return request.step === 0 ? calls("Bash", { command: LINGERING }) : says(request.results[0]);
  });
  const world = createWorld({ model });
  const client = world.start(["start", "--mode", "bypass"], { input: "parent\n" });
  await until(() => world.exists("pid") && recordsOf(world).some(({ result }) => result?.text === "quick done"));
  const { pid, launcherPid } = await world.json(["status"]);
  await end(world, pid);
  expect((await client.exited).status).not.toBe(0);
  await until(() => ![pid, launcherPid, Number(world.read("pid"))].some(isRunning));

  const resumed = await world.run(["start", "--continue", "--mode", "bypass"]);
  expect(resumed).toMatchObject({ status: 0, stdout: expect.stringMatching(/^quick done\|.*outcome is unknown/) });
  expect(world.read("log")).toBe("x\n");
  expect(model.requests.map((request) => `${jobOf(request)} ${request.step}`).sort()).toEqual([
    "parent 0",
    "parent 1",
    "quick 0",
    "slow 0",
    "slow 1",
  ]);
});

/** Loaded into the host: a worker thread dies as it reads a reply with one of these words. */
const CRASHER = `
const { isMainThread } = require("node:worker_threads");
const fs = require("node:fs");
const parse = JSON.parse;
if (!isMainThread) JSON.parse = (text, ...rest) => {
  if (String(text).includes("CRASH-ALWAYS")) process.exit(3);
  if (String(text).includes("CRASH-ONCE") && !fs.existsSync("crashed")) {
    fs.writeFileSync("crashed", "");
    setImmediate(() => { throw new Error("boom"); });
  }
  return parse(text, ...rest);
};`;

const crashingWorld = (model) => {
  const world = createWorld({ model, settings: { concurrency: { workers: 1 } } });
  world.env.NODE_OPTIONS = `--require ${world.write("../crasher.cjs", CRASHER)}`;
  return world;
};

test("when a worker thread dies, its agents go on elsewhere and a running command is not repeated", async () => {
  const model = await startModel(async (request) => {
    const job = jobOf(request);
    if (job === "parent")
      return request.step === 0 ? callsAll(task("busy"), task("crasher")) : says(request.results.join("|"));
    if (job === "crasher") return until(() => world.exists("log")).then(() => says("CRASH-ONCE"));
    const command = "echo x >> log; until [ -e go ]; do sleep 0.02; done; echo finished";
    return request.step === 0 ? calls("Bash", { command }) : says(request.results[0].trim());
  });
  const world = crashingWorld(model);
  const run = world.start(["run", "--mode", "bypass", "parent"]);

  await until(() => world.exists("crashed"));
  world.write("go", "");
  expect(await run.exited).toMatchObject({
    status: 0,
    stdout: "finished|CRASH-ONCE\n",
    stderr: expect.stringContaining("boom"),
  });
  expect(world.read("log")).toBe("x\n");
});

test("a budget counts the prompt of a request that died with its thread", async () => {
  const model = await startModel((request) => {
    const usage = { inputTokens: 1, outputTokens: 1 };
    if (jobOf(request) !== "parent") return { ...says("CRASH-ALWAYS"), usage };
    return { ...(request.step === 0 ? callsAll(task("crasher")) : says("Done.")), usage };
  });
  const world = crashingWorld(model);
  world.setSettings({ concurrency: { workers: 1 }, limits: { budgetTokens: 1_000_000 } });
  const run = world.start(["run", "--json", "parent"]);
  expect((await run.event("result")).usage.inputTokens).toBeGreaterThan(500);
});

test("an agent that keeps killing its thread fails alone", async () => {
  const culpritFailed = gate();
  const model = await startModel(async (request) => {
    const job = jobOf(request);
    if (job === "parent") return request.step === 0 ? callsAll(...[..."abcXde"].map((name) => task(name))) : says("ok");
    return job === "X" ? says("CRASH-ALWAYS") : culpritFailed.opened.then(() => says(job));
  });
  const run = crashingWorld(model).start(["run", "parent"]);
  await until(() => run.output.stderr.includes("✗ Task(X)"));
  culpritFailed.open();
  expect((await run.exited).status).toBe(0);
  expect(model.requests.at(-1).results).toEqual([
    "a",
    "b",
    "c",
    expect.stringContaining("worker thread died"),
    "d",
    "e",
  ]);
});

test.skipIf(lacks("bwrap", "--dev-bind", "/", "/", "true"))(
  "on a full disk the user is told, nothing runs unrecorded, and the session resumes once there is room",
  async () => {
    const model = await startModel(({ step }) => {
      if (step === 0) return calls("Bash", { command: "cat /dev/zero > $RUNTIME_HOME/filler; true" });
      return step === 1
        ? { ...calls("Bash", { command: "echo x >> log" }), text: "padding ".repeat(2000) }
        : says("Done.");
    });
    const world = createWorld({ model });
    const smallDisk = ["--dev-bind", "/", "/", "--size", "4194304", "--tmpfs", world.state, "--chdir", world.project];
    const script = '"$@" go; echo "status $?"; ls; rm $RUNTIME_HOME/filler; "$@" --continue';
    const argv = [...smallDisk, "sh", "-c", script, "sh", process.execPath, CLI, "run", "--mode", "bypass"];
    const { stdout, stderr } = await promisify(execFile)("bwrap", argv, { env: world.env });
    expect(stderr).toMatch(/Cannot write the journal.*no space left.*Free some disk space/);
    expect(stdout).toBe("status 1\nDone.\n");
    expect(world.read("log")).toBe("x\n");
  },
);

test("half a record at the end costs only that record; damage further up is named and harms no other session", async () => {
  const model = await startModel(({ step }) => says(`answer ${step}`));
  const world = createWorld({ model });
  await world.run(["run", "one"]);
  const journal = journalOf(world);
  const [{ id }] = await world.json(["sessions"]);
  appendFileSync(journal, `{"agent":"${id}","at":1,"type":"turn.sta`);
  expect((await world.run(["run", "--continue", "two"])).stdout).toBe("answer 1\n");
  expect((await world.run(["run", "--continue", "three"])).stdout).toBe("answer 2\n");

  await world.run(["run", "other"]);
  const damaged = readFileSync(journal, "utf8").replace('"text":"two"', '"text":"two');
  writeFileSync(journal, damaged);
  expect(await world.run(["run", "--resume", id, "four"])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/damaged at line 6/),
  });
  expect(readFileSync(journal, "utf8")).toBe(damaged);
  expect((await world.run(["log", id])).stdout).toContain("answer 0");
  expect((await world.run(["run", "--continue", "more"])).stdout).toBe("answer 1\n");

  writeFileSync(journal, damaged.replace('"format":1', '"format":99'));
  expect((await world.run(["run", "--resume", id, "four"])).stderr).toMatch(/format 99.*Upgrade/);
});

test("a budget counts the prompts of requests that were in flight at a kill", async () => {
  const model = await startModel(({ messages }) =>
    model.requests.length === 1 ? never() : says(`${messages.length}`),
  );
  const world = createWorld({ model });
  const killed = world.start(["run", "--budget-tokens", "100000", "go"]);
  await until(() => model.requests.length === 1);
  killed.child.kill("SIGKILL");
  await killed.exited;
  const resumed = world.start(["run", "--budget-tokens", "100000", "--continue", "--json"]);
  const [reply, result] = [await resumed.event("model.replied"), await resumed.event("result")];
  expect(result.usage.inputTokens / reply.usage.inputTokens).toBeCloseTo(2, 0);
});

test("a command that had finished when the host died in its hook keeps its result", async () => {
  const model = await startModel([calls("Bash", { command: "echo x >> log; echo built" }), says("Done.")]);
  const PostToolUse = [{ hooks: [{ type: "command", command: "touch hooked; exec sleep 600" }] }];
  const world = createWorld({ model, settings: { mode: "bypass", hooks: { PostToolUse } } });
  const run = world.start(["run", "go"]);
  await until(() => world.exists("hooked"));
  run.child.kill("SIGKILL");
  await run.exited;
  expect((await world.run(["run", "--continue"])).status).toBe(0);
  expect([model.requests[1].results[0], world.read("log")]).toEqual([expect.stringMatching(/^built\s+.*hooks/), "x\n"]);
});

test("an agent that is lost with its thread leaves no process, and its sibling's job runs on", async () => {
  const culpritFailed = gate();
  const model = await startModel(async (request) => {
    const job = jobOf(request);
    if (job === "parent") return request.step === 0 ? callsAll(task("culprit"), task("sibling")) : says("ok");
    const command = `sleep 600 & echo $! > ${job}.tmp; mv ${job}.tmp ${job}; wait`;
    if (request.step === 0) return calls("Bash", { command, run_in_background: true });
    await until(() => world.exists("culprit") && world.exists("sibling"));
    return job === "culprit" ? says("CRASH-ALWAYS") : culpritFailed.opened.then(() => says(job));
  });
  const world = crashingWorld(model);
  const run = world.start(["run", "--mode", "bypass", "parent"]);
  const alive = () => ["culprit", "sibling"].map((job) => isRunning(Number(world.read(job))));
  await until(() => run.output.stderr.includes("✗ Task(culprit)"));
  expect(alive()).toEqual([false, true]);
  culpritFailed.open();
  expect([(await run.exited).status, alive()]).toEqual([0, [false, false]]);
});
