import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { gate, jobOf, never, task } from "../support/gates.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld, isRunning, until } from "../support/world.ts";
import { startEditor } from "./editor.ts";

const EVERYTHING = fileURLToPath(
  new URL("../../node_modules/@modelcontextprotocol/server-everything/dist/index.js", import.meta.url),
);

test("a turn streams, plans, edits and delegates, and another process loads it as it was", async () => {
  const todos = [{ content: "Fix it", status: "in_progress" }];
  const model = await startModel((request) => {
    if (jobOf(request) === "Survey") {
      const own = { todos: [{ content: "Mine", status: "pending" }] };
      return request.step === 0 ? callsAll(["TodoWrite", own], ["Grep", { pattern: "two" }]) : says("It is on line 2.");
    }
    return [
      { ...callsAll(["TodoWrite", { todos }], ["Read", { file_path: "a.txt" }], task("Survey")), reasoning: "Look." },
      callsAll(["Edit", { file_path: "a.txt", old_string: "two", new_string: "2" }], ["Read", { file_path: "gone" }]),
      { text: "All done.", chunkChars: 4 },
      says("Still here."),
    ][request.step];
  });
  const world = createWorld({ model, files: { "a.txt": "one\ntwo\n" } });
  const editor = await startEditor(world, { args: ["--mode", "edits"] });
  expect(editor.hello).toMatchObject({ protocolVersion: 1, agentCapabilities: { loadSession: true } });
  const id = await editor.open();
  expect(await editor.prompt(id, "Fix a.txt")).toBe("end_turn");
  await editor.quit();

  const path = world.path("a.txt");
  expect(editor.chunks(id)).toEqual(["All ", "done", "."]);
  expect(editor.chunks(id, "agent_thought_chunk").join("")).toBe("Look.");
  expect(editor.chunks(id, "user_message_chunk")).toEqual([]);
  expect(editor.updates(id, "plan")).toMatchObject([{ entries: todos }]);
  expect(editor.updates(id, "tool_call_update").map(({ status }) => status)).toContain("in_progress");
  expect(editor.calls(id)).toMatchObject([
    { title: "Read(a.txt)", kind: "read", status: "completed", locations: [{ path }] },
    { title: "Task(Survey)", status: "completed", content: [{ content: { text: "It is on line 2." } }] },
    { title: "[Survey] Grep(two)", kind: "search", status: "completed" },
    { kind: "edit", content: [{ type: "diff", path, oldText: "one\ntwo\n", newText: "one\n2\n" }] },
    { title: "Read(gone)", status: "failed" },
  ]);

  const later = await startEditor(world);
  const listed = { sessions: [{ sessionId: id, cwd: world.project, title: "Fix a.txt" }] };
  expect(await later.agent.request("session/list", {})).toMatchObject(listed);
  expect(await later.agent.request("session/list", { cwd: world.home })).toEqual({ sessions: [] });
  const load = (cwd: string) => later.agent.request("session/load", { sessionId: id, cwd, mcpServers: [] });
  await expect(load(world.home)).rejects.toThrow(`belongs to ${world.project}`);
  await load(world.project);
  expect(later.chunks(id, "user_message_chunk")).toEqual(["Fix a.txt"]);
  expect(later.chunks(id)).toEqual(["All done."]);
  expect(later.calls(id)).toEqual(editor.calls(id));
  expect(later.updates(id, "plan")).toEqual(editor.updates(id, "plan"));
  await later.prompt(id, "/undo");
  expect(world.read("a.txt")).toBe("one\ntwo\n");
  await later.agent.request("session/close", { sessionId: id });
  await expect(later.prompt(id, "Closed?")).rejects.toThrow(/not found/i);
  await later.agent.request("session/resume", { sessionId: id, cwd: world.project });
  await later.prompt(id, "And now?");
  expect(later.chunks(id)).toEqual(["All done.", expect.stringContaining("Put back 1 file"), "Still here."]);
  expect(later.chunks(id, "user_message_chunk")).toEqual(["Fix a.txt"]);
  await later.quit();
});

test("the editor answers once, always and no, picks options, and changes the mode", async () => {
  const bash = (command: string): [string, object] => ["Bash", { command }];
  const questions = [{ question: "Which?", options: [{ label: "Red" }, { label: "Blue" }] }];
  const model = await startModel([
    callsAll(
      ["Write", { file_path: "new.txt", content: "hi" }],
      bash("touch always"),
      bash("touch always"),
      bash("mkdir refused # \u202e```"),
      ["AskUserQuestion", { questions }],
    ),
    says("Done"),
    calls("Write", { file_path: "planned", content: "" }),
    says("Done"),
    calls("Write", { file_path: "edited", content: "" }),
    says("Done"),
  ]);
  const world = createWorld({ model });
  const answers = ["once", "always", "no", "1"];
  const editor = await startEditor(world, { choose: () => answers.shift() });
  const { sessionId, modes } = await editor.agent.request("session/new", { cwd: world.project, mcpServers: [] });
  expect(modes.currentModeId).toBe("ask");
  await editor.prompt(sessionId, "Go");

  const [write, , refused, question] = editor.requests;
  expect(write.options.map(({ kind }) => kind)).toEqual(["allow_once", "allow_always", "reject_once"]);
  expect(write.toolCall).toMatchObject({
    toolCallId: editor.calls(sessionId)[0].toolCallId,
    content: [{ type: "diff", path: world.path("new.txt"), oldText: null, newText: expect.stringContaining("hi") }],
  });
  expect(refused.toolCall.content[0].content.text).toBe("````\nmkdir refused # \\u202e```\n````");
  expect(question).toMatchObject({ toolCall: { title: "Which?" }, options: [{ name: "Red" }, { name: "Blue" }, {}] });
  expect(model.requests[1].results.slice(3)).toEqual(["The user denied this call.", "Which?\nThe user: Blue"]);

  await editor.agent.request("session/set_mode", { sessionId, modeId: "plan" });
  await expect(editor.agent.request("session/set_mode", { sessionId, modeId: "yolo" })).rejects.toThrow("mode");
  await editor.prompt(sessionId, "Plan");
  const set = await editor.agent.request("session/set_config_option", { sessionId, configId: "mode", value: "edits" });
  expect(set.configOptions).toMatchObject([{ currentValue: "edits" }]);
  await editor.prompt(sessionId, "Edit");
  await editor.quit();
  expect(editor.requests).toHaveLength(4);
  expect(["new.txt", "always", "refused", "planned", "edited"].filter(world.exists)).toEqual([
    "new.txt",
    "always",
    "edited",
  ]);
});

test("cancel ends a request, a question and queued prompts; limits and failures are told; quitting ends commands", async () => {
  const asked = gate();
  const model = await startModel(({ messages }) => {
    const job = messages
      .filter(({ role }) => role === "user")
      .flatMap(({ text }) => text.match(/@\w+/g) ?? [])
      .at(-1);
    if (job === "@hang") return asked.open() ?? never();
    if (job === "@fail") return { status: 401, body: { error: { message: "No such key" } } };
    if (job === "@loop") return calls("Glob", { pattern: `${messages.length}*` });
    return calls("Bash", { command: job === "@ask" ? "touch asked" : "echo $$ > pid; sleep 600" });
  });
  const world = createWorld({ model });
  const choose = ({ toolCall }) => (toolCall.title.includes("sleep") ? "once" : undefined);
  const editor = await startEditor(world, { args: ["--max-steps", "2"], choose });
  const sessionId = await editor.open();

  const turns = [editor.prompt(sessionId, "@hang"), editor.prompt(sessionId, "@queued")];
  await asked.opened;
  await editor.agent.notify("session/cancel", { sessionId });
  expect(await Promise.all(turns)).toEqual(["cancelled", "cancelled"]);
  expect(await editor.prompt(sessionId, "@ask")).toBe("cancelled");
  expect(editor.calls(sessionId)).toMatchObject([{ status: "failed" }]);
  expect(model.requests).toHaveLength(2);
  expect(await editor.prompt(sessionId, "@loop")).toBe("max_turn_requests");

  const sleeping = editor.prompt(sessionId, "@sleep").catch(() => {});
  const pid = await until(() => world.exists("pid") && Number(world.read("pid")));
  await expect(editor.prompt(await editor.open(), "@fail")).rejects.toThrow("No such key");
  await expect(editor.open({ cwd: "relative" })).rejects.toThrow("not an absolute path");
  await editor.quit();
  await sleeping;
  expect([isRunning(pid), world.exists("asked")]).toEqual([false, false]);
});

test("sessions in two folders have their own context, commands and servers, and a noisy tool keeps off stdout", async () => {
  const model = await startModel((request) => {
    if (request.step > 0) return says(request.results.join("\n"));
    const own: [string, object][] = request.tools.includes("mcp__demo__get-env") ? [["mcp__demo__get-env", {}]] : [];
    return callsAll(["Read", { file_path: "name.txt" }], ["Noisy", {}], ...own);
  });
  const files = {
    "name.txt": "first folder",
    ".runtime/commands/greet.md": "---\ndescription: Greets\n---\nGreet $ARGUMENTS",
  };
  const world = createWorld({ model, files, settings: { tools: { modules: ["noisy.mjs", "missing.mjs"] } } });
  world.write(
    join(world.state, "noisy.mjs"),
    `export default { name: "Noisy", description: "Prints.", input: { type: "object" }, run: () => console.log("noise") ?? "ok" };`,
  );
  const other = join(world.root, "other folder");
  const linked = world.write(join(other, "name.txt"), "second folder");
  const editor = await startEditor(world, { args: ["--mode", "bypass"], capabilities: { session: { notices: {} } } });
  const server = {
    name: "demo",
    command: process.execPath,
    args: [EVERYTHING],
    env: [{ name: "GIVEN", value: `as \${WRITTEN}` }],
  };
  const [first, second] = await Promise.all([editor.open(), editor.open({ cwd: other, mcpServers: [server] })]);
  const uri = pathToFileURL(linked).href;
  await Promise.all([
    editor.prompt(first, "/greet Ada"),
    editor.prompt(second, "Compare", { type: "resource_link", name: "name.txt", uri }, " with ", {
      type: "resource",
      resource: { uri: `${uri}#L1:2`, text: "unsaved text" },
    }),
  ]);
  await expect(editor.prompt(first, { type: "image", data: "", mimeType: "image/png" })).rejects.toThrow("only text");
  const { stderr } = await editor.quit();

  expect(stderr).toContain("noise");
  expect(editor.chunks(first).join("")).toMatch(/first folder.*ok$/s);
  expect(editor.chunks(second).join("")).toMatch(/second folder.*"GIVEN": "as \$\{WRITTEN\}"/s);
  expect(editor.updates(first, "notice").map(({ title }) => title)).toContainEqual(
    expect.stringContaining("missing.mjs"),
  );
  const commands = (id: string) =>
    editor.updates(id, "available_commands_update")[0].availableCommands.map(({ name }) => name);
  expect([commands(first), commands(second)]).toEqual([
    ["compact", "undo", "greet"],
    ["compact", "undo"],
  ]);
  expect(model.requests.map(jobOf)).toEqual(
    expect.arrayContaining([
      expect.stringContaining("Greet Ada"),
      `Compare ${linked} with ${linked}#L1:2\n\n<attachment source="${linked}#L1:2">\nunsaved text\n</attachment>`,
    ]),
  );
});

test("with a daemon, an editor joins a session under way and answers the question that waits", async () => {
  const model = await startModel([calls("Bash", { command: "touch joined" }), says("Made"), says("More")]);
  const world = createWorld({ model });
  const terminal = world.start(["start", "--json"]);
  terminal.send({ type: "prompt", text: "Make it" });
  const { agent: sessionId } = await terminal.event("approval.requested");
  const editor = await startEditor(world, { choose: () => "once" });
  await editor.agent.request("session/load", { sessionId, cwd: world.project, mcpServers: [] });
  expect(await terminal.event("result")).toMatchObject({ status: "done" });
  await until(() => editor.chunks(sessionId).includes("Made"));
  expect(editor.calls(sessionId)).toMatchObject([{ title: "Bash(touch joined)", status: "completed" }]);
  await world.run(["stop"]);
  await expect(editor.prompt(sessionId, "More")).rejects.toThrow("Open this thread again");
  await editor.agent.request("session/resume", { sessionId, cwd: world.project });
  expect(await editor.prompt(sessionId, "More")).toBe("end_turn");
  await editor.quit();
});

test("under a budget, the cost shown is what was spent, without what was set aside for each request", async () => {
  const model = await startModel([calls("Glob", { pattern: "*" }), says("Done.")]);
  const settings = { limits: { budgetUsd: 100 }, prices: { scripted: { input: 3, output: 15 } } };
  const world = createWorld({ model, settings });
  const editor = await startEditor(world);
  const sessionId = await editor.open();
  await editor.prompt(sessionId, "Look.");
  const records = await world.json(["log", sessionId]);
  const spent = records
    .filter(({ type }) => type === "model.replied")
    .reduce((sum, { usage }) => sum + usage.costUsd, 0);
  expect(editor.updates(sessionId, "usage_update").at(-1).cost.amount).toBeCloseTo(spent, 9);
});
