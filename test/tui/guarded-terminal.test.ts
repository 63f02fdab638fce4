import { expect } from "vitest";
import { gate } from "../support/gates.ts";
import { calls, callsAll, says } from "../support/model.ts";
import { until } from "../support/world.ts";
import { atShell, IDLE, inClient, LISTENING, terminalTest } from "./open.ts";
import { PROMPT } from "./terminal.ts";

const RETITLE = "\x1b]0;owned\x07";
const titleOf = (terminal) => terminal.tmux("display", "-p", "#{pane_title}");

terminalTest("a command has no terminal, and leaves the user's keys for the shell", async () => {
  const typed = gate();
  const commands = ["head -n 1", "head -n 1 /dev/tty"].map((command) => ["Bash", { command: `${command}; echo over` }]);
  const { terminal, model } = await atShell(({ step }) =>
    step > 0 ? says("Done.") : typed.opened.then(() => callsAll(...commands)),
  );
  terminal.enter("runtime run --mode bypass Go");
  await until(() => model.requests.length === 1);
  for (const word of ["one", "two"]) terminal.enter(`echo kept-$((1 + 1))-${word}`);
  await terminal.sees("two");
  typed.open();
  await until(() => model.requests.length === 2);
  expect(model.requests[1].results).toEqual(["over", expect.stringMatching(/^head: .*dev\/tty.*\nover$/)]);
  await terminal.sees(/kept-2-one[\s\S]*kept-2-two/);
});

terminalTest(
  "at a plain terminal, a line typed ahead and a bare Enter approve nothing, and escapes are text",
  async () => {
    const typed = gate();
    const { terminal, world, model } = await atShell(({ step }) =>
      step > 0 ? says("Over") : typed.opened.then(() => calls("Bash", { command: `touch made # ${RETITLE}` })),
    );
    terminal.enter("runtime run Go");
    await until(() => model.requests.length === 1);
    terminal.enter("y");
    await terminal.sees(/^y$/m);
    typed.open();
    await terminal.sees("Type y (yes)");
    // An Enter that comes too soon is not answered at all.
    await until(() => terminal.press("Enter") ?? /Type y \(yes\).*Type y \(yes\)/s.test(terminal.text()));
    expect(terminal.text("-J")).toContain("touch made # \\u001b]0;owned\\u0007");
    expect((await world.run(["approvals"])).stdout).toContain("touch made # \\u001b]0;owned\\u0007");
    terminal.enter("n");
    await terminal.sees(new RegExp(`Over[^]*${PROMPT}`));
    expect([world.exists("made"), titleOf(terminal)]).toEqual([false, expect.not.stringContaining("owned")]);
  },
);

terminalTest(
  "escapes in a tool's output do nothing, live and on replay, and Ctrl-C at a question ends the turn",
  async () => {
    const { terminal, world } = await inClient(
      [calls("Bash", { command: "cat odd missing" }), calls("Bash", { command: "touch made" }), says("Still here")],
      { files: { odd: `start${RETITLE}\x1b[?1049hend\n` } },
    );
    async function showsHarmlessly() {
      terminal.press("C-o");
      await terminal.sees(/│ start.*end\n.*\n.*\[exit code 1\]/);
      expect(titleOf(terminal) + terminal.tmux("display", "-p", "#{alternate_on}")).toMatch(/^(?!owned).*\n0\n$/);
    }
    terminal.enter("Go");
    await terminal.sees(LISTENING);
    terminal.press("C-c");
    await terminal.sees(new RegExp(`Interrupted[^]*${IDLE}`));
    await showsHarmlessly();
    terminal.enter("Hello");
    await terminal.sees(new RegExp(`Still here[^]*${IDLE}`));
    expect(world.exists("made")).toBe(false);

    terminal.press("C-d");
    await terminal.sees(new RegExp(`--resume.*\n${PROMPT}`));
    terminal.enter("clear; runtime start --continue");
    await terminal.sees(new RegExp(`^(?![^]*--resume)[^]*${IDLE}`));
    await showsHarmlessly();
  },
);
