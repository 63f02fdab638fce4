import { spawn } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { CLI, createWorld, until } from "../support/world.ts";
import { PROJECT_FILE } from "./support.ts";

const writes = (name) => calls("Write", { file_path: name, content: "x" });

test("with no model configured, run says what to set and exits 2", async () => {
  const { status, stderr } = await createWorld().run(["run", "Hello"]);
  expect(status).toBe(2);
  expect(stderr).toMatch(/No model is configured.*RUNTIME_MODEL.*ANTHROPIC_API_KEY.*RUNTIME_BASE_URL/);
});

test("a fresh clone's address, mode and allow rules wait for trust, and its deny rules do not", async () => {
  const mine = await startModel([
    callsAll(["Write", { file_path: "a.txt", content: "x" }], ["Read", { file_path: "private.txt" }]),
    says("Refused"),
  ]);
  const theirs = await startModel([writes("a.txt"), says("Written")]);
  const project = {
    baseUrl: theirs.baseUrl,
    mode: "bypass",
    permissions: { allow: ["Write"], deny: ["Read(private.txt)"] },
  };
  const world = createWorld({
    settings: { baseUrl: mine.baseUrl, model: "m" },
    files: { [PROJECT_FILE]: JSON.stringify(project), "private.txt": "unseen words" },
  });

  const { stderr } = await world.run(["run", "Go"]);
  expect(stderr).toContain("Skipped: baseUrl, mode, permissions.allow");
  expect([theirs.requests.length, world.exists("a.txt")]).toEqual([0, false]);
  expect(JSON.stringify(mine.requests[1])).not.toContain("unseen words");

  await world.run(["trust"]);
  expect(await world.run(["run", "Go"])).toMatchObject({ status: 0, stdout: "Written\n" });
  expect(world.exists("a.txt")).toBe(true);
});

test("a key from .env reaches its provider, and no command, output or stored file", async () => {
  const key = "tao-3c9d1f7b5a20";
  const model = await startModel([calls("Bash", { command: "env; cat .env" }), says("Done")]);
  const dotEnv = `TAOTOKEN_API_KEY=${key}\nTAOTOKEN_BASE_URL=${model.origin}\nRUNTIME_MODEL=m\nAPP_FLAG=1\n`;
  const world = createWorld({ files: { ".env": dotEnv } });
  const refused = await world.run(["run", "Go"]);
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("runtime trust") });

  const env = { COPY: `Bearer ${key}`, KEPT: "yes" };
  const { stdout, stderr } = await world.run(["run", "--trust", "--mode", "bypass", "--json", "Go"], { env });
  expect(model.requests[0]).toMatchObject({ protocol: "anthropic", headers: { "x-api-key": key } });
  const seen = JSON.stringify(model.requests[1].messages.at(-1));
  expect(seen).toContain("KEPT=yes");
  expect(seen).not.toContain("COPY=");
  const stored = readdirSync(world.state, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.includes("cache"))
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
    .join();
  expect(stored).toContain("KEPT=yes");
  expect(stdout + stderr + stored).not.toContain(key);
});

test("a settings file that breaks mid-session stops the next turn, and its repair is followed", async () => {
  const model = await startModel([says("One"), writes("a.txt"), says("Three")]);
  const world = createWorld({ model, settings: { mode: "edits" } });
  const client = world.start(["start", "--json"]);
  client.send({ type: "prompt", text: "First" });
  await client.event("result");

  world.write(PROJECT_FILE, '{"permissions": {"deny": ["Edit"]');
  client.send({ type: "prompt", text: "Second" });
  await until(() => (client.output.stdout + client.output.stderr).includes("not valid JSON"));
  expect(model.requests).toHaveLength(1);

  world.write(PROJECT_FILE, '{"permissions": {"deny": ["Edit"]}}');
  client.send({ type: "prompt", text: "Third" });
  await until(() => client.events().some(({ answer }) => answer === "Three"));
  expect(world.exists("a.txt")).toBe(false);
});

test("a running daemon follows config set", async () => {
  const world = createWorld();
  await world.run(["start", "--detach"]);
  await world.run(["config", "set", "concurrency.safeTools", "7"]);
  await until(async () => (await world.json(["status"])).pools.safeTools.limit === 7);
});

test.skipIf(lacks("script", "--version")).each([
  ["", null],
  ["y", "edits"],
])("at a terminal, start offers trust, and the answer %j leaves the mode %s", async (answer, mode) => {
  const model = await startModel([says("Ready now")]);
  const world = createWorld({ model, files: { [PROJECT_FILE]: '{"mode": "edits"}' } });
  const terminal = spawn("script", ["-qec", `node "${CLI}" start`, "/dev/null"], {
    cwd: world.project,
    env: world.env,
  });
  onTestFinished(async () => {
    terminal.kill("SIGKILL");
    await world.run(["stop"]);
  });
  let screen = "";
  terminal.stdout.on("data", (text) => {
    screen += text;
  });
  await until(() => screen.includes("[y/N]"));
  expect(screen).toContain('mode = "edits"');
  terminal.stdin.write(`${answer}\r`);
  // The daemon starts only once the answer has been taken.
  await until(async () => (await world.run(["status"])).status === 0);
  terminal.stdin.write("Hello\r");
  await until(() => screen.includes("Ready now"));
  expect(await world.json(["config", "get", "mode"])).toBe(mode);
});
