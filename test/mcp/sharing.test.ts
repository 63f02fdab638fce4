import { expect, test } from "vitest";
import { deferred } from "../../src/core/waiting.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld, isRunning, until } from "../support/world.ts";
import { filesystem, odd, RUN, seen } from "./support.ts";

const tasks = (count: number) => Array.from({ length: count }, (_, n) => `{"prompt":"Task ${n}"}\n`).join("");

test("200 tasks at once and a session share one process, which does not outlive a killed daemon", async () => {
  const allThere = deferred();
  const model = await startModel(async ({ step, results }) => {
    if (step > 0) return says(results[0]);
    if (model.requests.length === 200) allThere.resolve();
    await allThere.promise;
    return calls("mcp__odd__a_b");
  });
  const world = createWorld({ model, files: { "tasks.jsonl": tasks(200) } });
  world.setSettings({ mcpServers: { odd: odd(world) }, permissions: { allow: ["mcp__odd"] } });
  world.start(["start", "--json"], { env: { TMUX_PANE: "%1" } });
  await until(() => seen(world, "tools/list")[0]);
  const { status } = await world.run(["batch", "tasks.jsonl", "--concurrency", "200"]);
  expect([status, seen(world, "tools/call").length, seen(world, "start").length]).toEqual([0, 200, 1]);

  const [{ pid }] = seen(world, "start");
  expect(isRunning(pid)).toBe(true);
  process.kill((await world.json(["status"])).pid, "SIGKILL");
  await until(() => !isRunning(pid));
});

test("a task in a worktree, and its subagent, cannot change the checkout through a server", async () => {
  const model = await startModel(({ step, prompt }) => {
    if (step > 0) return says("Done.");
    return callsAll(
      ["mcp__files__write_file", { path: world.path("a.txt"), content: "changed" }],
      ["mcp__files__read_text_file", { path: world.path("a.txt") }],
      ["mcp__tickets__a_b", {}],
      ...(prompt.startsWith("Task") ? [["Task", { description: "Help", prompt: "Help" }]] : []),
    );
  });
  const world = createWorld({ model, files: { "a.txt": "kept", "tasks.jsonl": tasks(1) } });
  world.commitAll();
  const tickets = odd(world, "plain", { changesFiles: false });
  world.setSettings({ mcpServers: { files: filesystem("."), tickets, gone: { command: "no-such-program" } } });
  const { stderr } = await world.run(["batch", "tasks.jsonl", "--mode", "bypass"]);
  expect(stderr).toContain("The MCP server gone is left out");
  expect(stderr).toMatch(/only the read-only tools of files\./);
  const expected = [
    expect.stringMatching(/^Denied.*changesFiles/),
    expect.stringMatching(/^kept\n.*main checkout/),
    "ran a_b",
  ];
  expect(model.requests.filter(({ step }) => step === 1).map(({ results }) => results.slice(0, 3))).toEqual([
    expected,
    expected,
  ]);
  expect(world.read("a.txt")).toBe("kept");
});

test("with nothing configured, neither the SDK nor the web and TypeScript libraries are loaded", async () => {
  const spy = 'process.on("exit", () => console.error(Object.keys(require.cache).join("\\n")));';
  const world = createWorld({ model: await startModel([says("Done.")]), files: { "spy.cjs": spy } });
  const { stderr } = await world.run(RUN, { env: { NODE_OPTIONS: `--require ${world.path("spy.cjs")}` } });
  expect(stderr).toContain("cli.cjs");
  expect(stderr).not.toMatch(/node_modules\/(@modelcontextprotocol|turndown|undici|ajv)|tsx\.mjs/);
});

test("fifty subagents, one after another, use one process", async () => {
  const model = await startModel(({ step, prompt }) => {
    if (step > 0) return says("Done.");
    if (!prompt.startsWith("Work")) return calls("mcp__odd__peek");
    return callsAll(...Array.from({ length: 50 }, (_, n) => ["Task", { description: "Peek", prompt: `Peek ${n}` }]));
  });
  const world = createWorld({ model });
  world.setSettings({ mcpServers: { odd: odd(world) }, concurrency: { subagents: 1 }, limits: { maxSubagents: 50 } });
  await world.run(RUN);
  expect(seen(world, "tools/call")).toHaveLength(50);
  expect(seen(world, "start").map(({ pid }) => isRunning(pid))).toEqual([false]);
});
