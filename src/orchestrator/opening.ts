// The message that opens a turn: the user's words, then what differs by task.
import { environmentNote } from "../agent/system-prompt.ts";
import { projectInstructions } from "../extensions/instructions.ts";
import { expandCommand } from "../extensions/skill-tool.ts";
import type { Agent } from "./agent.ts";

/** A subagent's prompt is a model's words, and so never a slash command. */
export const expanded = (agent: Agent, text: string): string =>
  agent.placement.parent ? text : expandCommand(text, agent.crew.setup.extensions.skills, agent, agent.crew.project);

/** Reads the instruction files afresh, so that an edit holds from the next turn. */
export function noteFor({ crew, root, policy }: Agent): string {
  const { loaded, extensions } = crew.setup;
  const { text, notices } = projectInstructions(root, loaded, policy, extensions.instructions);
  for (const notice of notices) crew.noticeOnce(notice);
  return [environmentNote(root, policy.mode), text].filter(Boolean).join("\n\n");
}
