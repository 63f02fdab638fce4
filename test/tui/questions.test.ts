import { expect } from "vitest";
import { gate, jobOf, task } from "../support/gates.ts";
import { calls, callsAll, says } from "../support/model.ts";
import { until } from "../support/world.ts";
import { atShell, IDLE, inClient, LISTENING, terminalTest } from "./open.ts";
import { PROMPT } from "./terminal.ts";

terminalTest("typing never answers a question, and the draft outlives it", async () => {
  const typed = gate();
  const command = `touch made # \x1b[1A\n${Array.from({ length: 60 }, (_, at) => `echo part-${at}`).join("\n")}`;
  const { terminal, world, model } = await inClient(async ({ step }) => {
    await typed.opened;
    return [calls("Bash", { command }), calls("Write", { file_path: "new.txt", content: "hi\n" }), says("Over")][step];
  });
  terminal.enter("Go");
  await terminal.sees("Type to steer");
  terminal.type("y");
  await terminal.sees(/^› y$/m);
  typed.open();
  await terminal.sees(LISTENING);
  expect(terminal.screen()).toContain("Run this command (61 lines, all shown above)?");
  expect(terminal.text()).toContain("│ touch made # \\u001b[1A");
  expect(terminal.text().match(/│ echo part-\d+/g)).toHaveLength(60);

  // A bare Enter, then words that start like an answer.
  terminal.press("Enter");
  await terminal.sees("Choose first");
  terminal.type("yes and");
  await terminal.sees(/yes and$/m);
  await terminal.sees(LISTENING);
  expect(world.exists("made")).toBe(false);

  terminal.enter("y");
  await terminal.sees(new RegExp(`1 \\+ hi[^]*Make this change[^]*${LISTENING}`));
  expect(world.exists("made")).toBe(true);
  terminal.enter("n");
  await terminal.sees("A reason for the model");
  terminal.enter("Name it old.txt");
  await terminal.sees("Over");
  expect(model.requests[2].results).toEqual(["The user denied this call: Name it old.txt"]);
  expect(world.exists("new.txt")).toBe(false);
  expect(terminal.screen()).toMatch(/^› yyes and$/m);
});

terminalTest("equal questions are put once with a count, always saves its rule, and Esc withdraws one", async () => {
  const touch = calls("Bash", { command: "touch shared" });
  const { terminal, model } = await inClient((request) => {
    if (jobOf(request) !== "Go") return request.step === 0 ? touch : says("Touched");
    return [callsAll(task("One"), task("Two"), task("Three")), touch, calls("Bash", { command: "rm shared" })][
      request.step
    ];
  });
  terminal.enter("Go");
  await terminal.sees(new RegExp(`3 agents ask[^]*${LISTENING}`));
  terminal.press("Down", "Down");
  await terminal.sees("→ 2. Always, in this project: Bash(touch");
  terminal.press("Enter");
  await terminal.sees(new RegExp(`│ rm shared[^]*${LISTENING}`));
  expect(terminal.text().match(/│ touch shared/g)).toHaveLength(1);
  expect(model.requests.at(-1).results).toEqual(["[no output]"]);
  terminal.press("Escape");
  await terminal.sees(IDLE);
});

terminalTest("the model's own questions take a choice, several choices or words", async () => {
  const options = [{ label: "Redis", description: "fast" }, { label: "SQLite" }, { label: "Files" }];
  const questions = [
    { question: "Which store?", options },
    { question: "Which to test?", options, multiSelect: true },
    { question: "What name?" },
  ];
  const { terminal, model } = await inClient([calls("AskUserQuestion", { questions }), says("Noted")]);
  terminal.enter("Go");
  await terminal.sees(new RegExp(`Which store\\?\n +1. Redis: fast[^]*${LISTENING}`));
  terminal.enter("2");
  await terminal.sees("Which to test?");
  terminal.enter("1 3 ");
  await terminal.sees("Your answer");
  terminal.enter("ledger");
  await terminal.sees("Noted");
  expect(model.requests[1].results[0].match(/(?<=The user: ).*/g)).toEqual(["SQLite", "Redis, Files", "ledger"]);
});

terminalTest("a dumb terminal gets plain lines, and can still answer", async () => {
  const { terminal, world, model } = await atShell([calls("Bash", { command: "touch made" }), says("Made it")]);
  terminal.enter("TERM=dumb runtime start; echo status $?");
  await terminal.sees("Type a prompt");
  terminal.enter("Go");
  await terminal.sees("Type y (yes)");
  // Lines that come at once count as typed ahead.
  await until(() => terminal.press("Enter") ?? /Type y \(yes\).*Type y \(yes\)/s.test(terminal.text()));
  terminal.enter("y");
  await terminal.sees("Made it");
  terminal.press("C-d");
  await terminal.sees(`status 0\n${PROMPT}`);
  expect([world.exists("made"), model.requests.length]).toEqual([true, 2]);
  expect(terminal.text("-e")).not.toContain("\x1b");
});

terminalTest("at a plain terminal, the question of a cancelled subagent makes way for the next", async () => {
  const { terminal, world } = await atShell(({ prompt, step }) => {
    if (!prompt.startsWith("Go")) return calls("Bash", { command: "touch first" });
    if (step === 0) return calls("Task", { description: "child", prompt: "child" });
    return calls("Bash", { command: "touch second" });
  });
  terminal.enter("runtime run Go");
  await terminal.sees("always: Bash(touch first)");
  await world.run(["cancel", (await world.json(["approvals"]))[0].askers[0].agent]);
  await terminal.sees("always: Bash(touch second)");
});
