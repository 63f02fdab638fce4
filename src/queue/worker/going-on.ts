import type { Crew } from "../../orchestrator/crew.ts";
import { recordLine, travels } from "../lines.ts";
import type { Line } from "../messages.ts";

/** The conversation and the verdicts of checks. Approvals and hooks' decisions were another worker's, and grant nothing. */
const REPLAYED = /^(agent|turn|steer|note|model|tool|chain)\.|^task\.(steered|checked)$/;

/** Journals a stopped task's transcript here, so that its agent goes on from its last step, in the folder `root`. */
export function replay(crew: Crew, lines: readonly Line[], task: { id: string; agentId: string }, root: string): void {
  for (const line of lines) {
    const { event } = line;
    if (!travels(line) || !REPLAYED.test(event.type)) continue;
    if (event.type === "agent.started") event.root = root;
    if (event.type === "tool.ended") event.result.effects = { todos: event.result.effects?.todos };
    recordLine(crew, line, task);
  }
}

/** History cannot be rewritten, so an agent in mid-turn is told. A new turn names the folder by itself. */
export function tellOfMove(crew: Crew, agentId: string, root: string): void {
  const turn = crew.history.agents.get(agentId)?.turn;
  if (!turn || turn.outcome?.status === "done") return;
  const text = `This task has moved to another machine, with your changes. Your folder is now ${root}. Ignored files and running commands did not move.`;
  crew.record(agentId, { type: "steer.queued", text, isNote: true });
}
