import { expect, test } from "vitest";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld, isRunning, until } from "../support/world.ts";
import { odd, RUN, seen, variable } from "./support.ts";

const BROKEN = {
  missing: { command: "no-such-program" },
  joined: { command: "no-such-program --stdio" },
  quits: { command: "sh", args: ["-c", "echo no licence >&2; exit 7"] },
  unset: { command: "sh", env: { TOKEN: variable("NO_TOKEN") } },
  shapeless: { command: ["sh"] },
  off: { command: "no-such-program", disabled: true },
};

test("servers that cannot start, and odd names, schemas and results, cost only themselves", async () => {
  const model = await startModel(({ step, tools }) => {
    if (step > 0) return says("Done.");
    const renamed = tools.filter((name) => /^mcp__odd__(a_b|x)/.test(name));
    return callsAll(
      ...["big", "empty", "picture", "shaped", "die", "peek"].map((name) => [`mcp__odd__${name}`, {}]),
      ["McpCall", { name: "mcp__odd__either", arguments: { a: 1 } }],
      ["mcp__new__peek", {}],
      ...renamed.map((name) => [name, {}]),
    );
  });
  const world = createWorld({ model });
  const silent = odd(world, "silent", { startSeconds: 0.5 });
  world.setSettings({ mcpServers: { ...BROKEN, silent, odd: odd(world), new: odd(world, "modern") } });
  const { status, stderr } = await world.run([...RUN, "--deny", "mcp__odd__a/b"]);
  expect(status).toBe(0);
  for (const notice of [
    /server missing is left out: .*no-such-program.* not installed/,
    /server joined is left out: .*put the arguments in "args"/,
    /server quits is left out: .*status 7.*no licence/,
    /server silent is left out: no answer in 0.5 s/,
    /server unset is left out: .*NO_TOKEN is not set/,
    /server shapeless is left out: bad command/,
    /tool scalar of the MCP server odd is left out/,
  ]) {
    expect(stderr).toMatch(notice);
  }
  expect(stderr).not.toContain("server off");
  expect(model.requests[0].tools.join()).not.toMatch(/scalar|either|misspelt/);
  expect(model.requests[1].results).toEqual([
    expect.stringMatching(/^😀+\uFFFD?\n\[runtime cut \d+ characters here\]/u),
    "[no output]",
    expect.stringContaining("Image 1 is left out"),
    '{"n":1}',
    expect.stringMatching(/status 3.*out of cheese.*not sent again/),
    "ran peek",
    "ran either",
    "ran peek",
    "ran a.b",
    expect.stringMatching(/^Denied/),
    "ran a_b",
    `ran ${"x".repeat(70)}`,
  ]);
  expect(seen(world, "tools/call").filter(({ name }) => name === "die")).toHaveLength(1);
  expect(seen(world, "start").filter(({ pid }) => isRunning(pid))).toEqual([]);
});

test("a cancelled call and one that times out are not repeated, and keep the server", async () => {
  const model = await startModel([
    calls("mcp__odd__hang"),
    callsAll(["mcp__brief__hang", {}], ["mcp__odd__peek", {}]),
    says("Done."),
  ]);
  const world = createWorld({ model });
  world.setSettings({ mcpServers: { odd: odd(world), brief: odd(world, "plain", { callSeconds: 0.2 }) } });
  const client = world.start(["start", "--json", "--mode", "bypass"]);
  client.send({ type: "prompt", text: "Hang" });
  await until(() => seen(world, "tools/call")[0]);
  client.send({ type: "interrupt" });
  expect((await client.event("result")).status).toBe("interrupted");
  client.send({ type: "prompt", text: "Again" });
  expect((await client.event("result", 1)).status).toBe("done");
  expect(model.requests[2].results).toEqual([expect.stringContaining("no answer or progress in 0.2 s"), "ran peek"]);
  await until(() => seen(world, "notifications/cancelled").length === 2);
  expect(
    seen(world, "tools/call")
      .map(({ name }) => name)
      .sort(),
  ).toEqual(["hang", "hang", "peek"]);
  expect(seen(world, "start")).toHaveLength(2);
});

test.each([[RUN], [["batch", "tasks.jsonl"]]])(
  "an interrupt of %j does not wait for a server that is starting",
  async (args) => {
    const world = createWorld({ model: await startModel([]), files: { "tasks.jsonl": '{"prompt":"Work"}' } });
    world.setSettings({ mcpServers: { silent: odd(world, "silent", { startSeconds: 10_000 }) } });
    const run = world.start(args);
    const { pid } = await until(() => seen(world, "initialize")[0]);
    run.child.kill("SIGINT");
    expect([(await run.exited).status, isRunning(pid)]).toEqual([130, false]);
  },
);

test("mcp list and doctor give each server's state", async () => {
  const world = createWorld({ files: { ".mcp.json": JSON.stringify({ mcpServers: { theirs: BROKEN.quits } }) } });
  world.setSettings({ mcpServers: { odd: odd(world), quits: BROKEN.quits, off: BROKEN.off } });
  const { status, stdout } = await world.run(["mcp", "list"]);
  expect(status).toBe(1);
  expect(stdout.match(/^\S.*/gm)).toEqual([
    "odd: connected, 13 tools",
    "off: disabled",
    "quits: failed",
    "theirs: untrusted",
  ]);
  expect(stdout).toMatch(/mcp__odd__peek +reads +Does peek/);
  expect((await world.json(["doctor"])).checks.find(({ name }) => name === "mcp")).toMatchObject({
    status: "failed",
    detail: expect.stringMatching(/odd: 13 tools.*quits: .*no licence/s),
  });
});
