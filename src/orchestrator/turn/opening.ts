// The message that opens a turn: the user's words, then what differs by task.
import { environmentNote } from "../../agent/system-prompt.ts";
import { projectInstructions } from "../../extensions/instructions.ts";
import { expandCommand } from "../../extensions/skill-tool.ts";
import type { Agent } from "../agent.ts";

/** A file that was left out is named once, not at every turn. */
const told = new WeakMap<Agent, readonly string[]>();

/** A subagent's prompt is a model's words, and so never a slash command. */
export const expanded = (agent: Agent, text: string): string =>
  agent.placement.parent ? text : expandCommand(text, agent.crew.setup.extensions.skills, agent, agent.crew.project);

/** Reads the instruction files afresh, so that an edit holds from the next turn. */
export function noteFor(agent: Agent): string {
  const { crew, root, policy, placement } = agent;
  const { loaded, extensions } = crew.setup;
  const { text, notices } = projectInstructions(root, loaded, policy, extensions.instructions);
  const fresh = placement.parent ? [] : notices.filter((notice) => !told.get(agent)?.includes(notice));
  for (const notice of fresh) agent.notify(notice);
  if (fresh.length > 0) told.set(agent, notices);
  return [environmentNote(root, policy.mode, policy.describeSandbox()), text].filter(Boolean).join("\n\n");
}
