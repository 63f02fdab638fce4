import { MAIN_AGENT } from "../agent/agent-types.ts";
import { initialState } from "../journal/agent-state.ts";
import { Agent } from "../orchestrator/agent.ts";
import type { Crew } from "../orchestrator/crew.ts";

/**
 * A message to tasks as UserPromptSubmit hooks leave it. Throws when one blocks it. They run once, in the project,
 * since a correction is also for tasks that have no agent yet.
 */
export async function screened(crew: Crew, text: string): Promise<string> {
  const started = { type: "agent.started", agentType: MAIN_AGENT.name, label: "", root: crew.project } as const;
  const { promptHooks } = new Agent(crew, initialState(crew.id, started), {});
  return [text, ...(await promptHooks.screen(text))].join("\n\n");
}
