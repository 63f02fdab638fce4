import { onTestFinished, test } from "vitest";
import { type Script, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { createWorld } from "../support/world.ts";
import { openTerminal, PROMPT } from "./terminal.ts";

export const terminalTest = test.skipIf(lacks("tmux", "-V"));

/** A shell in a terminal of 80 by 24, with a scripted model behind it. */
export async function atShell(script: Script, options: { files?: Record<string, string>; settings?: object } = {}) {
  const model = await startModel(script);
  const world = createWorld({ model, ...options });
  const terminal = openTerminal(world);
  onTestFinished(async () => {
    terminal.close();
    await world.run(["stop"]);
  });
  await terminal.sees(PROMPT);
  return { model, world, terminal };
}

export const IDLE = "Say what to do;";
export const LISTENING = "then enter";

export async function inClient(...args: Parameters<typeof atShell>) {
  const opened = await atShell(...args);
  opened.terminal.enter("runtime start");
  await opened.terminal.sees(IDLE);
  return opened;
}

export const occurrences = (text: string, part: string) => text.split(part).length - 1;
