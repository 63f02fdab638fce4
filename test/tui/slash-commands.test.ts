import { expect } from "vitest";
import { never } from "../support/gates.ts";
import { calls, callsAll, says } from "../support/model.ts";
import { atShell, IDLE, inClient, terminalTest } from "./open.ts";
import { PROMPT } from "./terminal.ts";

terminalTest("each slash command does what it says", async () => {
  const { terminal, world, model } = await inClient(
    ({ messages, results }) => {
      const { text } = messages.at(-1);
      if (text.startsWith("Write it")) return calls("Write", { file_path: "a.txt", content: "a\n" });
      return says(results.length > 0 ? "Written" : `Heard ${text.split("\n")[0].slice(0, 30)}`);
    },
    { settings: { context: { recentMessages: 1 } } },
  );
  async function gives(line: string, wanted: string | RegExp) {
    terminal.enter(line);
    await terminal.sees(wanted);
    await terminal.sees(IDLE);
  }
  await gives("/help", "ctrl+d");
  await gives("/tools", "Read, Write, Edit");
  await gives("/todos", "The todo list is empty");
  await gives("/agents", "general-purpose");
  await gives("/hlep", "Did you mean /help?");
  await gives("/mode wild", 'There is no mode "wild"');
  await gives("/mode plan", "scripted · plan mode");
  terminal.press("BTab", "BTab");
  await terminal.sees("scripted · edits mode");
  await gives("/model other", "other · edits mode");
  expect(model.requests).toEqual([]);

  await gives("/tmp/x is full", "Heard /tmp/x is full");
  expect(model.requests[0].body.model).toBe("other");
  await gives("Write it", "Written");
  await gives("/cost", /Session +\d+ tokens in/);
  await gives("/undo", /Put back 1 file:\n +a.txt/);
  expect(world.exists("a.txt")).toBe(false);
  await gives("/compact", "Compacted the conversation");
  await gives("Onward", /Heard[^\n]*\n\n─/);
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain("I undid");
  expect(terminal.text()).not.toMatch(/(›|queued:) I undid/);

  terminal.enter("/rewind");
  await terminal.sees("→ 3. Onward");
  terminal.press("Up", "Enter");
  await terminal.sees(/This is a fork[\s\S]*\n› Write it\n─/);
  terminal.press("C-c");
  await gives("Instead", "Heard Instead");
  expect(model.requests.at(-1).messages).toHaveLength(3);

  world.write("../state/commands/greet.md", "---\ndescription: Says hello\n---\nGreet $ARGUMENTS");
  await gives("/clear", /\/clear\n\n◆ runtime/);
  terminal.type("/gr");
  await terminal.sees(/→ \/greet +Says hello/);
  terminal.press("Tab");
  await gives("the team", "Heard Greet the team");
  expect(model.requests.at(-1).messages).toHaveLength(1);

  terminal.enter("/resume");
  await terminal.sees("→ /tmp/x is full");
  terminal.press("Enter");
  await terminal.sees(new RegExp(`/resume[^]*Heard Instead[^]*${IDLE}`));
  terminal.enter("/exit");
  await terminal.sees(new RegExp(`runtime start --resume s-\\w+\n${PROMPT}`));
});

terminalTest("during a turn, /undo and /compact say that they must wait, and /resume comes back to it", async () => {
  let isHeld = true;
  const { terminal } = await inClient(() => (isHeld ? never() : says("At last")));
  async function gives(line: string, wanted: string | RegExp) {
    terminal.enter(line);
    await terminal.sees(wanted);
  }
  await gives("Go", "Thinking");
  await gives("/undo", "Esc interrupts it");
  await gives("/clear", "goes on working");
  await gives("/resume", /→ Go .* ago · running/);
  terminal.press("Enter");
  await terminal.sees("Type to steer");
  terminal.press("Escape");
  await terminal.sees(new RegExp(`Interrupted[^]*${IDLE}`));
  await gives("/continue", /Going on[\s\S]*Thinking/);
  await gives("/compact", "once this turn ends");
  isHeld = false;
  terminal.press("Escape");
  await terminal.sees("Compacted the conversation");
});

terminalTest("changing the mode after attaching keeps the rules that the session was started with", async () => {
  const write = (file_path: string): [string, object] => ["Write", { file_path, content: "x" }];
  const { terminal, world } = await atShell([says("Hello"), callsAll(write("free"), write("kept")), says("Tried")]);
  const first = world.start(["start", "--json", "--deny", "Write(kept)"]);
  first.send({ type: "prompt", text: "Hi" });
  terminal.enter(`runtime attach ${(await first.event("result")).sessionId}`);
  await terminal.sees(IDLE);
  terminal.press("BTab");
  await terminal.sees("edits mode");
  terminal.enter("Write both");
  await terminal.sees("Tried");
  expect(["free", "kept"].map(world.exists)).toEqual([true, false]);
});
