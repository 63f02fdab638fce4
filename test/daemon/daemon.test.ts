import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { gate, jobOf, never } from "../support/gates.ts";
import { calls, says, startModel } from "../support/model.ts";
import { API_KEY, CLI, createWorld, isRunning, until } from "../support/world.ts";

const lastWords = (request) => request.messages.at(-1).text.split("\n\n<environment>")[0];
const echo = (request) => says(`<${lastWords(request)}>`);

test("piped lines are prompts of one session, answered in order, and the daemon stays until stopped", async () => {
  const model = await startModel(echo);
  const world = createWorld({ model });
  const piped = await world.run(["start"], { input: "one\r\n\r\n二つ\nthree" });
  expect(piped).toMatchObject({ status: 0, stdout: "<one>\n<二つ>\n<three>\n" });
  expect(model.requests[2].messages).toHaveLength(5);

  const { pid, pools, workers } = await world.json(["status"]);
  expect({ pools, workers }).toMatchObject({ pools: { unsafeTools: { limit: 8 } }, workers: { threads: 0 } });
  const sockets = join(world.state, "sockets");
  expect([sockets, join(sockets, readdirSync(sockets)[0])].map((path) => statSync(path).mode & 0o077)).toEqual([0, 0]);
  if (process.platform === "linux") expect(readFileSync(`/proc/${pid}/environ`, "utf8")).not.toContain(API_KEY);
  // With no client and no work, the session has left the daemon's memory.
  await until(async () => (await world.json(["status"])).agents.length === 0);

  expect((await world.run(["stop"])).status).toBe(0);
  expect((await world.run(["status"])).status).toBe(1);
  await until(() => !isRunning(pid));
});

test("ten clients that start at once, each saving an approval or a setting, get one daemon and lose nothing", async () => {
  const model = await startModel((request) =>
    request.step === 0 ? calls("Bash", { command: `touch ${jobOf(request)}` }) : says("ok"),
  );
  const world = createWorld({ model, settings: { permissions: { deny: ["Bash(rm:*)"] } } });
  const [names, types] = [[..."abcde"], [..."vwxyz"]];
  async function approve(text: string) {
    const client = world.start(["start", "--json"]);
    client.send({ type: "prompt", text });
    client.send({ type: "approve", id: (await client.event("approval.requested")).id, always: true });
    await client.event("result");
  }
  async function save(type: string) {
    const [{ pid }] = await Promise.all([
      world.json(["start", "--detach"]),
      world.run(["config", "set", `agentModels.${type}`, "small"]),
    ]);
    return pid;
  }
  const [pids] = await Promise.all([Promise.all(types.map(save)), ...names.map(approve)]);
  const { pid, agents } = await world.json(["status"]);
  expect([new Set(pids), agents.length]).toEqual([new Set([pid]), 5]);
  const { permissions, agentModels } = (await world.json(["config", "show"])).settings;
  expect(permissions.allow.toSorted()).toEqual(names.map((name) => `Bash(touch ${name})`));
  expect([permissions.deny, Object.keys(agentModels).sort()]).toEqual([["Bash(rm:*)"], types]);
});

test("a dead daemon is replaced, another version is named, and state folders share nothing", async () => {
  const model = await startModel(echo);
  const world = createWorld({ model });
  const first = await world.json(["start", "--detach"]);
  process.kill(first.pid, "SIGKILL");
  await until(() => !isRunning(first.pid));
  expect((await world.run(["start"], { input: "hi\n" })).stdout).toBe("<hi>\n");

  // Too long a path for a socket, too.
  const env = { RUNTIME_HOME: join(world.root, "long".repeat(30)) };
  expect((await world.run(["status"], { env })).status).toBe(1);
  const other = await world.json(["start", "--detach"], { env });
  await world.run(["stop"], { env });
  expect(other.pid).not.toBe((await world.json(["status"])).pid);

  const newer = join(world.root, "newer");
  const checkout = dirname(dirname(CLI));
  for (const name of ["dist", "config"]) cpSync(join(checkout, name), join(newer, name), { recursive: true });
  symlinkSync(join(checkout, "node_modules"), join(newer, "node_modules"));
  writeFileSync(join(newer, "package.json"), '{"version":"99.0.0"}');
  const runNewer = (...args) =>
    promisify(execFile)(process.execPath, [join(newer, "dist/cli.cjs"), ...args], {
      env: world.env,
      cwd: world.project,
    });
  await expect(runNewer("run", "hi")).rejects.toThrow(/runs version .* this is 99\.0\.0.*runtime stop/);
  expect((await runNewer("stop")).stdout).toContain("Stopped");
});

test("each session has its own client's folder, environment, key and address", async () => {
  const script = ({ step, results }) =>
    step === 0 ? calls("Bash", { command: "pwd; echo $WHO $PATH" }) : says(results[0]);
  const [first, second] = [await startModel(script), await startModel(script)];
  const world = createWorld({ model: first });
  const elsewhere = join(world.root, "elsewhere");
  mkdirSync(elsewhere);
  const start = (options) => world.run(["start", "--mode", "bypass"], { input: "go\n", ...options });
  expect((await start({ env: { WHO: "ada" } })).stdout).toContain(`${world.project}\nada`);
  const PATH = `${elsewhere}:${world.env.PATH}`;
  const env = { WHO: "bob", PATH, RUNTIME_BASE_URL: second.baseUrl, RUNTIME_API_KEY: "sk-the-second-client" };
  expect((await start({ cwd: elsewhere, env })).stdout).toContain(`${elsewhere}\nbob ${PATH}`);
  expect(first.requests).toHaveLength(2);
  expect(second.requests[0].headers.authorization).toBe("Bearer sk-the-second-client");
});

test("a turn goes on when its client is killed, and attach shows what was missed", async () => {
  const [reply, answer] = [gate(), gate()];
  const model = await startModel(async ({ step }) => {
    if (step === 0) return reply.opened.then(() => calls("Write", { file_path: "made.txt", content: "x" }));
    return answer.opened.then(() => says("Made it."));
  });
  const world = createWorld({ model });
  const client = world.start(["start", "--json", "--mode", "edits"]);
  const { sessionId } = await client.event("session.opened");
  client.send({ type: "prompt", text: "make a file" });
  await until(() => model.requests.length === 1);
  client.child.kill("SIGKILL");
  await client.exited;
  reply.open();
  await until(() => model.requests.length === 2);
  expect(await world.json(["sessions"])).toMatchObject([{ id: sessionId, status: "running", title: "make a file" }]);

  const attached = world.start(["attach", sessionId], { input: "" });
  await until(() => attached.output.stdout.includes("Write(made.txt)"));
  answer.open();
  expect(await attached.exited).toMatchObject({ status: 0, stdout: expect.stringContaining("Made it.") });
  expect(world.read("made.txt")).toBe("x");
});

test("two clients of one session lose no turn", async () => {
  const held = gate();
  const model = await startModel(async (request) => {
    if (lastWords(request) === "slow") await held.opened;
    return echo(request);
  });
  const world = createWorld({ model });
  const first = world.start(["start"], { input: "slow\n" });
  await until(() => model.requests.length === 1);
  const second = world.start(["run", "--continue", "--json", "quick"]);
  await second.event("session.opened");
  held.open();
  expect((await first.exited).stdout).toContain("<slow>");
  expect(await second.event("result")).toMatchObject({ answer: "<quick>" });
  expect(model.requests[1].messages.map(({ role }) => role)).toEqual(["user", "assistant", "user"]);
});

test("a session that a live process holds is refused, and one whose holder died is not", async () => {
  const model = await startModel((request) => (model.requests.length === 1 ? never() : says(jobOf(request))));
  const world = createWorld({ model });
  const holder = world.start(["run", "first"]);
  await until(() => model.requests.length === 1);
  const refused = await world.run(["run", "--continue", "second"]);
  expect(refused).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`in use by process ${holder.child.pid}`),
  });
  holder.child.kill("SIGKILL");
  await holder.exited;
  expect(await world.json(["sessions"])).toMatchObject([{ status: "interrupted" }]);
  expect(await world.run(["run", "--continue"])).toMatchObject({ status: 0, stdout: "first\n" });
});

test("sessions belong to their project", async () => {
  const model = await startModel(echo);
  const world = createWorld({ model });
  await world.run(["run", "here"]);
  const [{ id }] = await world.json(["sessions"]);
  const cwd = world.home;
  expect(await world.json(["sessions"], { cwd })).toEqual([]);
  expect((await world.run(["run", "--continue", "x"], { cwd })).status).toBe(2);
  expect(await world.run(["run", "--resume", id, "x"], { cwd })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(world.project),
  });
  expect((await world.run(["run", "--resume", id, "--project", world.project, "x"], { cwd })).stdout).toBe("<x>\n");
  expect((await world.run(["log", "../../etc"])).status).toBe(2);
});

test("the JSON client skips a bad line, and text that straddles socket chunks arrives whole", async () => {
  const long = "字😀".repeat(100_000);
  const model = await startModel((request) => ({ ...echo(request), chunkChars: 30_000 }));
  const world = createWorld({ model, settings: { context: { maxTokens: 10_000_000 } } });
  const client = world.start(["start", "--json"], {
    input: `nonsense\n${JSON.stringify({ type: "prompt", text: long })}\n`,
  });
  await client.exited;
  expect(await client.event("error")).toMatchObject({ error: expect.stringContaining("not JSON") });
  expect((await client.event("result")).answer === `<${long}>`).toBe(true);
});

test("the daemon follows the user's concurrency, and keeps it when the file breaks", async () => {
  const model = await startModel(echo);
  const world = createWorld({ model });
  const client = world.start(["start", "--json"]);
  await client.event("session.opened");
  await world.run(["config", "set", "concurrency.unsafeTools", "3"]);
  await until(async () => (await world.json(["status"])).pools.unsafeTools.limit === 3);
  world.write(join(world.state, "settings.json"), "{ broken");
  expect((await client.event("notice")).text).toContain("keeps its earlier concurrency");
  expect((await world.json(["status"])).pools.unsafeTools.limit).toBe(3);
  client.send({ type: "prompt", text: "go" });
  expect(await client.event("result")).toMatchObject({
    status: "failed",
    error: expect.stringContaining("settings.json"),
  });
  expect(model.requests).toEqual([]);
});
