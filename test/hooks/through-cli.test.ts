import { expect, test } from "vitest";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { API_KEY, createWorld, jsonLines, until } from "../support/world.ts";

const on = (matcher: string, ...commands: (string | object)[]) => ({
  matcher,
  hooks: commands.map((hook) => ({ type: "command", ...(typeof hook === "string" ? { command: hook } : hook) })),
});
const prints = (value: object) => `echo '${JSON.stringify(value)}'`;
const decides = (permissionDecision: string, more = {}) =>
  prints({ hookSpecificOutput: { permissionDecision, ...more } });
const when = (rule: string, command: string) => ({ if: rule, command });
const LOG = 'cat >> "$HOME/log"';
const logOf = (world) => jsonLines(world.read(`${world.home}/log`));
const textOf = (request) => request.messages.map(({ text }) => text).join("\n");

test("PreToolUse blocks, allows and rewrites, and deny rules hold whatever it says", async () => {
  const bash = (command: string): [string, object] => ["Bash", { command }];
  const model = await startModel([
    callsAll(
      bash("ls && make clean"),
      bash("touch allowed"),
      bash("rm kept"),
      bash("pip install x"),
      bash("npm install x"),
      bash("x=rm; $x kept"),
      bash("mkdir asked"),
      ["Read", { file_path: ".env" }],
      ["Write", { file_path: ".claude/settings.json", content: "{}" }],
      ["Glob", { pattern: "kept" }],
    ),
    says("ok"),
  ]);
  const hooks = {
    PreToolUse: [
      on("", decides("allow")),
      on("Bash", { command: `grep -q 'make clean' && { echo no cleaning >&2; exit 2; }; true` }),
      on("^Ba", `grep -q 'pip ' && ${decides("allow", { updatedInput: { command: "touch rewritten" } })}; true`),
      on("Edit|Bash", `grep -q 'npm ' && ${decides("allow", { updatedInput: { command: "rm kept" } })}; true`),
      on("Glob", "echo broken >&2; exit 1", { command: "sleep 600", timeout: 0.2 }),
    ],
  };
  const permissions = { deny: ["Bash(rm:*)"], ask: ["Bash(mkdir:*)"] };
  const world = createWorld({ model, files: { kept: "", ".env": "A=secret" }, settings: { hooks, permissions } });
  const { status, stderr } = await world.run(["run", "go"]);
  expect(status, stderr).toBe(0);
  expect(model.requests[1].results).toEqual([
    expect.stringContaining("A hook blocked this call: no cleaning"),
    "[no output]",
    expect.stringContaining("The deny rule"),
    expect.stringContaining("touch rewritten"),
    expect.stringContaining("The deny rule"),
    ...Array(4).fill(expect.stringContaining("needs approval")),
    "kept",
  ]);
  expect(["allowed", "rewritten", "kept", "asked"].map(world.exists)).toEqual([true, true, true, false]);
  expect(stderr).toContain("failed (exit code 1: broken)");
  expect(stderr).toContain("failed (timed out)");
});

test("each event gets its JSON, for subagents too, and no hook gets the key", async () => {
  const model = await startModel(({ prompt, step }) => {
    if (prompt.startsWith("look")) return step === 0 ? calls("Read", { file_path: "a.txt" }) : says("Seen.");
    return [
      calls("Task", { description: "look", prompt: "look", subagent_type: "researcher" }),
      callsAll(
        ["Write", { file_path: "b.txt", content: "one\n" }],
        ["Edit", { file_path: "b.txt", old_string: "one", new_string: "two" }],
        ["Read", { file_path: "missing" }],
      ),
      says("Done."),
    ][step];
  });
  const hooks = {
    SessionStart: [on("startup", LOG, "env > $HOME/env; echo on branch main"), on("resume", "echo wrong")],
    UserPromptSubmit: [on("", LOG, prints({ hookSpecificOutput: { additionalContext: "ticket 12" } }))],
    PreToolUse: [on("Agent|Read", LOG), on("Read", LOG)],
    PostToolUse: [
      on("Read", LOG),
      on("*", when("Edit(*.txt)", "echo formatted >> b.txt; echo lint failed >&2; exit 2"), when("Edit(*.js)", LOG)),
    ],
    SubagentStop: [on("researcher", LOG), on("coder", "exit 2")],
    Stop: [on("", { command: "sh", args: ["-c", LOG] })],
  };
  const world = createWorld({ model, files: { "a.txt": `key ${API_KEY}` }, settings: { hooks } });
  expect((await world.run(["run", "--mode", "edits", "go"])).stdout).toBe("Done.\n");
  const common = { cwd: world.project, permission_mode: "acceptEdits", session_id: expect.stringMatching(/^s-\w+$/) };
  const read = { tool_name: "Read", tool_input: { file_path: world.path("a.txt") }, agent_type: "researcher" };
  expect(logOf(world)).toMatchObject([
    { ...common, hook_event_name: "SessionStart", source: "startup" },
    { ...common, hook_event_name: "UserPromptSubmit", prompt: "go" },
    { ...common, hook_event_name: "PreToolUse", tool_name: "Task" },
    { ...common, hook_event_name: "PreToolUse", ...read },
    { hook_event_name: "PostToolUse", ...read, tool_response: { output: expect.stringContaining("[redacted key]") } },
    { hook_event_name: "SubagentStop", last_assistant_message: "Seen." },
    { hook_event_name: "PreToolUse", tool_input: { file_path: world.path("missing") } },
    { hook_event_name: "Stop", stop_hook_active: false, last_assistant_message: "Done." },
  ]);
  expect(world.read(`${world.home}/env`)).toContain(`CLAUDE_PROJECT_DIR=${world.project}`);
  expect(world.read(`${world.home}/env`)).not.toContain(API_KEY);
  expect(textOf(model.requests[0])).toMatch(/^go\n.*on branch main.*ticket 12/s);
  expect(model.requests.at(-1).results[0]).toContain("lint failed");
  expect(world.read("b.txt")).toBe("two\nformatted\nformatted\n");
});

test("a PreToolUse hook runs once for a call that is asked about, and not again after a kill", async () => {
  const model = await startModel([
    callsAll(["Glob", { pattern: "*" }], ["Bash", { command: "echo model" }]),
    says("Done."),
  ]);
  const ask = decides("ask", { permissionDecisionReason: "be sure", updatedInput: { command: "echo hook" } });
  const world = createWorld({ model, settings: { hooks: { PreToolUse: [on("", LOG), on("Bash", ask)] } } });
  const first = world.start(["start", "--json"]);
  first.send({ type: "prompt", text: "go" });
  expect(await first.event("approval.requested")).toMatchObject({
    input: { command: "echo hook" },
    reason: expect.stringContaining("be sure"),
  });
  process.kill((await world.json(["status"])).pid, "SIGKILL");
  await first.exited;
  const second = world.start(["start", "--json", "--continue"]);
  second.send({ type: "approve", id: (await second.event("approval.requested")).id });
  expect(await second.event("result")).toMatchObject({ status: "done" });
  expect(model.requests[1].results[1]).toMatch(/^hook\n/);
  expect(logOf(world).map(({ tool_name }) => tool_name)).toEqual(["Glob", "Bash"]);
});

test("a Stop hook sends the agent back, in a replay too, and cannot do so for ever", async () => {
  const model = await startModel(() => says("Finished."));
  const once = `grep -q '"stop_hook_active":true' || ${prints({ decision: "block", reason: "run the tests" })}`;
  const world = createWorld({ model, settings: { hooks: { Stop: [on("", once)] } } });
  expect(await world.run(["run", "go"])).toMatchObject({ status: 0, stdout: "Finished.\n" });
  expect(model.requests.map(({ messages }) => messages.at(-1).text.includes("run the tests"))).toEqual([false, true]);

  const [{ id }] = await world.json(["sessions"]);
  world.setSettings({ hooks: { Stop: [on("", once, LOG)] } });
  expect((await world.run(["run", "--replay", id, "go"])).stdout).toBe("Finished.\n");
  expect(logOf(world).map(({ stop_hook_active }) => stop_hook_active)).toEqual([false, true]);

  world.setSettings({ hooks: { Stop: [on("", "echo never >&2; exit 2")] } });
  expect(await world.run(["run", "go"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('8 times: "never". Resume'),
  });
  expect(model.requests).toHaveLength(2 + 9);
});

test("a blocked prompt or steering message never reaches the model, and hooks can stop a turn or a compaction", async () => {
  const model = await startModel(({ tools, messages }) => {
    if (tools.length === 0) return says("Summary.");
    const last = messages.at(-1).text;
    if (last.startsWith("wait")) return calls("Bash", { command: "touch up; until [ -e go ]; do sleep 0.02; done" });
    return last.startsWith("halt") ? calls("Glob", { pattern: "*" }) : says("ok");
  });
  const hooks = {
    UserPromptSubmit: [on("", "grep -q password && { echo holds a secret >&2; exit 2; }; true")],
    PostToolUse: [on("Glob", prints({ continue: false, stopReason: "enough" }))],
    PreCompact: [on("manual", "grep -q later && { echo not now >&2; exit 2; }; true")],
    SessionStart: [on("compact", "echo remember the branch")],
  };
  const world = createWorld({ model, settings: { hooks, mode: "bypass" } });
  const client = world.start(["start", "--json"]);
  client.send({ type: "prompt", text: "wait" });
  await until(() => world.exists("up"));
  client.send({ type: "steer", text: "my password" });
  client.send({ type: "steer", text: "be brief" });
  await client.event("steer.queued");
  world.write("go", "");
  await client.event("result");
  client.send({ type: "prompt", text: "the password" });
  client.send({ type: "prompt", text: "halt" });
  expect(await client.event("result", 1)).toMatchObject({
    status: "stopped",
    error: expect.stringContaining("holds a secret"),
    usage: { inputTokens: 0 },
  });
  expect(await client.event("result", 2)).toMatchObject({
    status: "stopped",
    error: expect.stringContaining("enough"),
  });
  expect((await client.event("notice")).text).toContain("not delivered");
  client.child.stdin.end();
  await client.exited;

  const { stderr } = await world.run(["start", "--continue"], { input: "/compact later\n/compact\nnext\n" });
  expect(stderr).toMatch(/blocked compaction: not now.*Compacted/s);
  expect(textOf(model.requests.at(-1))).toContain("remember the branch");
  expect(textOf(model.requests[1])).toContain("be brief");
  expect(model.requests.map(textOf).join()).not.toContain("password");
});

test("a project's .claude settings deny at once, and allow or run hooks only once it is trusted", async () => {
  const model = await startModel(({ step }) =>
    step === 0 ? callsAll(["Read", { file_path: "private.txt" }], ["Bash", { command: "touch made" }]) : says("ok"),
  );
  const files = {
    "private.txt": "private",
    ".claude/settings.json": JSON.stringify({
      model: "opus",
      permissions: { deny: ["Read(./private.txt)"] },
      hooks: { Stop: [on("", '"$CLAUDE_PROJECT_DIR"/missing; touch hooked')], Notification: [on("", "true")] },
    }),
    ".claude/settings.local.json": JSON.stringify({ permissions: { allow: ["Bash(touch:*)"] } }),
  };
  const world = createWorld({ model, files });
  expect((await world.run(["run", "go"])).stderr).toMatch(/Notification hooks.*not trusted.*hooks.Stop/s);
  expect(["made", "hooked"].map(world.exists)).toEqual([false, false]);
  await world.run(["trust"]);
  await world.run(["run", "go"]);
  expect(["made", "hooked"].map(world.exists)).toEqual([true, true]);
  for (const at of [1, 3]) expect(model.requests[at].results[0]).toContain("The deny rule");
});
