import { expect } from "vitest";
import { gate, jobOf, never, task } from "../support/gates.ts";
import { calls, callsAll, says, sse } from "../support/model.ts";
import { isRunning, until } from "../support/world.ts";
import { atShell, IDLE, inClient, occurrences, terminalTest } from "./open.ts";
import { PROMPT } from "./terminal.ts";

const delta = (content: string, finish_reason: string | null = null) =>
  sse({ choices: [{ index: 0, delta: { role: "assistant", content }, finish_reason }] });
const lastText = (request) => request.messages.at(-1).text.split("\n\n<environment>")[0];

terminalTest("a turn shows todos, subagents, diffs and streamed Markdown, each once, through resizes", async () => {
  const [subagents, stream] = [gate(), gate()];
  const todos = [
    { content: "Survey the code", status: "in_progress" },
    { content: "Fix the port", status: "pending" },
  ];
  const { terminal, model } = await inClient(
    async (request) => {
      if (jobOf(request).startsWith("Look")) return subagents.opened.then(() => says("Seen"));
      return [
        callsAll(["TodoWrite", { todos }], ["Read", { file_path: "app.ts" }], task("Look left"), task("Look right")),
        calls("Edit", { file_path: "app.ts", old_string: "80", new_string: "443" }),
        async (response) => {
          response.writeHead(200, { "content-type": "text/event-stream" });
          response.write(delta("# Report\n\nIt is **fixed**.\n\nHalf a sen"));
          await stream.opened;
          response.end(delta("tence. \x1b[2J\x1b]0;owned\x07The end.", "stop") + sse("[DONE]"));
        },
      ][request.step];
    },
    { files: { "app.ts": "listen(80);\n" }, settings: { mode: "edits" } },
  );
  terminal.enter("Change the port");
  await terminal.sees(/Look left › thinking.*\n.*Look right › thinking/);
  expect(terminal.screen()).toMatch(/▸ Survey the code\n +○ Fix the port/);
  terminal.enter("Keep it short");
  await terminal.sees("queued: Keep it short");
  subagents.open();

  await terminal.sees("Half a sen");
  stream.open();
  await terminal.sees(IDLE);
  for (const columns of [50, 100]) {
    terminal.resize(columns, 24);
    await terminal.sees(new RegExp(`^─{${columns - 1}}\n›`, "m"));
  }
  const text = terminal.text("-J");
  for (const line of [
    "› Change the port",
    "✓ Read(app.ts) · 1 line",
    "✓ Task(Look left)",
    "› Keep it short",
    "✓ Edit(app.ts) · +1 -1",
    "It is fixed.",
    "Half a sentence. \\u001b[2J\\u001b]0;owned\\u0007The end.",
    IDLE,
    "scripted · edits mode · context",
  ]) {
    expect(occurrences(text, line), `${line} in\n${text}`).toBe(1);
  }
  expect(text.match(/^─+ *$/gm)).toHaveLength(2);
  expect(terminal.text("-e")).toContain("\x1b[32m+ listen(443);");
  expect(terminal.tmux("display", "-p", "#{pane_title}")).not.toContain("owned");
  expect(model.requests.at(-1).messages.map(({ text }) => text)).toContain("Keep it short");
});

terminalTest("the model gets what was pasted, typed, erased, completed or recalled", async () => {
  const { terminal, model } = await inClient((request) => says(`Reply ${request.step}`), {
    files: { "src/deep/ledger.ts": "", ".gitignore": "*.log\n", "ledger.log": "" },
  });
  async function sent() {
    const step = model.requests.length;
    terminal.press("Enter");
    await terminal.sees(new RegExp(`Reply ${step}\n[^]*${IDLE}`));
    expect(model.requests).toHaveLength(step + 1);
    return lastText(model.requests[step]);
  }
  const pasted = Array.from({ length: 200 }, (_, at) => (at % 7 === 4 ? "" : `line\t${at}`)).join("\n");
  for (const isMarked of [true, false]) {
    terminal.paste(pasted, isMarked);
    await terminal.sees("+200 lines]");
    expect(await sent()).toBe(pasted);
  }
  terminal.press("C-o");
  await terminal.sees(/line +197\n/);

  terminal.type("你好世界です");
  terminal.press("BSpace", "Left", "BSpace");
  await terminal.sees(/^› 你好世で$/m);
  expect(terminal.tmux("display", "-p", "#{cursor_x}").trim()).toBe("8");
  expect(await sent()).toBe("你好世で");

  terminal.type("Read");
  terminal.press("M-Enter");
  terminal.type("@ledg");
  await terminal.sees("→ src/deep/ledger.ts");
  expect(terminal.screen()).not.toContain("ledger.log");
  terminal.press("Tab");
  expect(await sent()).toBe("Read\n@src/deep/ledger.ts");

  terminal.press("Up", "Up", "Up");
  expect(await sent()).toBe("你好世で");
});

terminalTest("the draft is edited with a shell's keys, and Ctrl-C clears it, then leaves", async () => {
  const { terminal } = await inClient([]);
  terminal.type("one two three");
  const edits: [keys: string[], draft: string][] = [
    [["C-a", "X", "C-e", "Y"], "Xone two threeY"],
    [["C-w"], "Xone two"],
    [["C-y", "M-b", "Z"], "Xone two ZthreeY"],
    [["C-a", "M-f", "C-k"], "Xone"],
    [["C-u", "a"], "a"],
    [["C-j"], "a\n"],
    [["b", "\\", "Enter"], "a\n  b\n"],
  ];
  for (const [keys, draft] of edits) {
    terminal.press(...keys);
    await terminal.sees(`› ${draft}\n─`);
  }
  terminal.type("c\x1b[13;2ud");
  await terminal.sees("  c\n  d\n─");
  terminal.press("C-c");
  await terminal.sees(IDLE);
  terminal.press("C-c");
  await terminal.sees("again to leave");
  terminal.press("C-c");
  await terminal.sees(`Nothing was started.\n${PROMPT}`);
});

terminalTest("Esc and Ctrl-C stop the turn with its commands and subagents, and the session goes on", async () => {
  const { terminal, world } = await inClient(
    (request) => {
      if (jobOf(request) === "Wait") return never();
      const replies = {
        Command: callsAll(["Bash", { command: "echo $$ > pid; exec sleep 600" }], ["Bash", { command: "touch later" }]),
        Delegate: callsAll(task("Wait"), task("Wait")),
      };
      return replies[lastText(request)] ?? says("Still here");
    },
    { settings: { mode: "bypass" } },
  );
  terminal.enter("Command");
  const pid = Number(await until(() => world.exists("pid") && world.read("pid")));
  terminal.press("Escape");
  await terminal.sees(new RegExp(`Interrupted[^]*${IDLE}`));
  expect(isRunning(pid)).toBe(false);

  terminal.enter("Delegate");
  await terminal.sees(/Wait › thinking.*\n.*Wait › thinking/);
  terminal.press("C-c");
  await terminal.sees(IDLE);
  expect(terminal.screen()).not.toContain("thinking");
  terminal.enter("Hello");
  await terminal.sees("Still here");
  expect(world.exists("later")).toBe(false);
});

terminalTest(
  "leaving keeps the turn running and the terminal as it was, and attach shows what was missed",
  async () => {
    const [first, second] = [gate(), gate()];
    const { terminal, world, model } = await atShell(
      async ({ step }) => {
        await [first, second][step].opened;
        return step === 0 ? { text: "Meanwhile", ...calls("Read", { file_path: "a.txt" }) } : says("All done");
      },
      { files: { "a.txt": "a\n" } },
    );
    const modes = () => terminal.tmux("display", "-p", "#{cursor_flag} #{wrap_flag} #{alternate_on}");
    const before = modes();
    terminal.enter("stty -g > before; runtime start; echo status $?; stty -g > after");
    await terminal.sees(IDLE);
    terminal.enter("Go");
    await until(() => model.requests.length === 1);
    terminal.press("C-d");
    await terminal.sees(`status 0\n${PROMPT}`);
    expect([world.read("after"), modes()]).toEqual([world.read("before"), before]);

    first.open();
    await until(() => model.requests.length === 2);
    const [attach] = /runtime attach s-\w+/.exec(terminal.screen());
    terminal.enter(`clear; NO_COLOR=1 ${attach}`);
    await terminal.sees(/› Go\n\n● Meanwhile\n\n✓ Read\(a.txt\)[\s\S]*Type to steer/);
    expect(terminal.tmux("capture-pane", "-p", "-e")).not.toMatch(/\[(\d+;)*3[0-8]m/);

    terminal.press("C-z");
    await terminal.sees("Stopped");
    terminal.enter("jobs -p > pid; fg");
    await terminal.sees(/fg\n[\s\S]*Type to steer/);
    terminal.close();
    await until(() => !isRunning(Number(world.read("pid"))));
    second.open();
    await until(async () => (await world.json(["sessions"]))[0].status === "done");
  },
);

terminalTest("a lost daemon is reported, and --continue finishes the turn", async () => {
  let isFirst = true;
  const { terminal, world, model } = await inClient(() => (isFirst ? never() : says("Finished after all")));
  terminal.enter("Go");
  await until(() => model.requests.length === 1);
  process.kill((await world.json(["status"])).pid, "SIGKILL");
  await terminal.sees(new RegExp(`host.*went away[^]*${PROMPT}`));
  isFirst = false;
  terminal.enter("runtime start --continue");
  await terminal.sees("Finished after all");
});

terminalTest("lines pasted during a turn steer it as one message", async () => {
  const pasting = gate();
  const { terminal, model } = await inClient(({ step }) => pasting.opened.then(() => says(`Reply ${step}`)));
  terminal.enter("Go");
  await until(() => model.requests.length === 1);
  const pasted = Array.from({ length: 200 }, (_, at) => (at % 7 === 4 ? "" : `line ${at}`)).join("\n");
  terminal.paste(pasted);
  await terminal.sees("+200 lines]");
  terminal.press("Enter");
  await terminal.sees("queued: line 0");
  pasting.open();
  await terminal.sees(new RegExp(`Reply 1\n[^]*${IDLE}`));
  expect(model.requests.map(lastText)).toEqual(["Go", pasted]);
});
