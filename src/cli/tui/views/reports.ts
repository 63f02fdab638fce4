// What the slash commands print.

import type { Work } from "../../../client/work.ts";
import { count, usageLine } from "../../../core/figures.ts";
import type { SessionInfo } from "../../../daemon/session-handlers.ts";
import { definitions, hang, shownLine } from "../layout.ts";
import { bold, cyan, dim, plain } from "../style.ts";
import { type Block, noteBlock } from "./blocks.ts";
import { todoLines } from "./todos.ts";
import { subagentRow } from "./work-rows.ts";

const KEYS = [
  ["enter", "Send. During a turn, the model sees it at its next step"],
  ["ctrl+j", "A new line; so do alt+enter, and \\ before enter"],
  ["↑ ↓", "Earlier prompts"],
  ["@ /", "Complete a file or a command; tab accepts"],
  ["esc", "Interrupt the turn"],
  ["shift+tab", "Change between ask, edits and plan mode"],
  ["ctrl+o", "Print in full what was last shortened; again for the one before"],
  ["ctrl+c", "Interrupt, or clear the draft; twice leaves"],
  ["ctrl+d", "Leave; a running turn goes on"],
] as const;

const heading = (text: string): string => `  ${bold(text)}`;

export function helpBlock(commands: { name: string; argumentHint?: string; description: string }[]): Block {
  const rows = commands.map(
    ({ name, argumentHint = "", description }) =>
      [shownLine(`/${name} ${argumentHint}`), shownLine(description)] as const,
  );
  return {
    lines: (width) => [
      heading("Commands"),
      ...definitions(rows, width, cyan),
      "",
      heading("Keys"),
      ...definitions(KEYS, width, cyan),
    ],
  };
}

export const toolsBlock = ({ tools }: SessionInfo): Block => ({
  lines: (width) => [heading("Tools"), ...hang("  ", tools.map((name) => shownLine(name)).join(", "), width)],
});

export const todosBlock = ({ todos }: Work): Block =>
  todos.length === 0
    ? noteBlock("The todo list is empty.")
    : { lines: (width) => [heading("Todos"), ...todoLines(todos, width)] };

export function agentsBlock({ agentTypes }: SessionInfo, { subagents }: Work): Block {
  const types = agentTypes.map(({ name, description }) => [shownLine(name), shownLine(description)] as const);
  const running = (width: number): string[] =>
    subagents.map((agent) => `  ${dim(agent.id)} ${subagentRow(agent, width - agent.id.length - 3, Date.now())}`);
  return {
    lines: (width) => [
      ...(subagents.length > 0 ? [heading("Running"), ...running(width), ""] : []),
      heading("Agent types"),
      ...definitions(types, width, cyan),
    ],
  };
}

export function costBlock({ contextWindowTokens, model }: SessionInfo, work: Work): Block {
  const used = work.contextTokens === undefined ? "not counted yet," : count(work.contextTokens);
  const rows: [string, string][] = [
    ["Session", usageLine(work.usage)],
    ["Last turn", usageLine(work.turnUsage)],
    ["Context", `${used} of ${count(contextWindowTokens)} tokens`],
  ];
  if (work.usage.costUsd === null) rows.push(["Price", `unknown for ${shownLine(model)}: set it under "prices"`]);
  return { lines: (width) => [heading("Cost"), ...definitions(rows, width, plain)] };
}
