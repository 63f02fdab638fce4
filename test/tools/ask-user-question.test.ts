import { expect, onTestFinished, test } from "vitest";
import { calls, says, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { createWorld, until } from "../support/world.ts";
import { openTerminal, PROMPT } from "../tui/terminal.ts";

const options = [{ label: "Redis", description: "Fast" }, { label: "SQLite" }];
const ask = calls("AskUserQuestion", {
  questions: [{ question: "Which store?", header: "Store", options, multiSelect: true }, { question: "Which port?" }],
});
const answered = (store: string, port: string) => `Which store?\nThe user: ${store}\n\nWhich port?\nThe user: ${port}`;

test("a question waits in the inbox in any mode, and any client can reply", async () => {
  const delegate = calls("Task", { description: "Help", prompt: "Help" });
  const model = await startModel([ask, ask, ask, delegate, says("Helped."), ask, says("Done.")]);
  const world = createWorld({ model });
  const client = world.start(["start", "--json", "--mode", "bypass"]);
  const question = async (nth: number) => (await client.event("approval.requested", nth)).id;
  client.send({ type: "prompt", text: "Work" });
  client.send({ type: "approve", id: await question(0), replies: ["2, 1", "1"] });
  await world.run(["approve", await question(1), "Neither"]);
  client.send({ type: "deny", id: await question(2), reason: "You decide" });
  await question(3);
  client.child.stdin.end();
  await client.exited;

  const results = model.requests.map((request) => request.results[0]);
  expect(results.slice(1, 4)).toEqual([
    answered("SQLite, Redis", "1"),
    answered("Neither", "(no answer)"),
    expect.stringContaining("You decide"),
  ]);
  expect(results[6]).toContain("Nobody is there");
  const [own, , , , subagent] = model.requests;
  expect([own, subagent].map(({ tools }) => tools.includes("AskUserQuestion"))).toEqual([true, false]);
  expect(Buffer.byteLength(own.system + JSON.stringify(own.body.tools))).toBeLessThan(7.5 * 1024);
});

async function atTerminal(command: string) {
  const model = await startModel([ask, says("Done.")]);
  const world = createWorld({ model });
  const terminal = openTerminal(world);
  onTestFinished(async () => {
    terminal.close();
    // The world does not know of a daemon that was started at the terminal.
    await world.run(["stop"]);
  });
  await terminal.sees(PROMPT);
  terminal.enter(command);
  const result = () => until(() => model.requests[1]?.results[0]);
  return { ...terminal, result };
}

test.skipIf(lacks("tmux", "-V"))("a plain terminal puts the questions one at a time", async () => {
  const { sees, enter, press, text, result } = await atTerminal("runtime run Work");
  await sees("1. Redis: Fast");
  // What is typed in the first moments is taken for typing ahead. After them, a bare Enter repeats the question.
  await until(() => press("Enter") ?? /1\. Redis.*1\. Redis/s.test(text()));
  enter("2");
  await sees("Which port?");
  enter("6379");
  expect(await result()).toBe(answered("SQLite", "6379"));
});

test.skipIf(lacks("tmux", "-V"))("the interactive client offers a menu for each", async () => {
  const { sees, enter, press, result } = await atTerminal("runtime start");
  await sees("scripted");
  enter("Work");
  await sees("space to mark");
  press("Down", "Space", "Down", "Space", "Enter");
  await sees("enter sends");
  press("6379");
  await sees("6379");
  press("Enter");
  expect(await result()).toBe(answered("Redis, SQLite", "6379"));
});
