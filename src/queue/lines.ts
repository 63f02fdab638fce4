// A task's records between two journals, which give its agents different ids.
import { crewOf, isWithin } from "../core/ids.ts";
import type { JournalEvent, JournalRecord } from "../journal/records.ts";
import type { Crew } from "../orchestrator/crew.ts";
import type { Line } from "./messages.ts";

/** Whether another machine may say this of a task. Nothing else of a batch is its business. */
export const travels = ({ below, event: { type } }: Line): boolean =>
  below === null
    ? /^task\.(prepared|steered|checking|checked)$/.test(type)
    : !/^(task|batch|load|journal)\./.test(type);

export function lineOf({ agent, at, ...event }: JournalRecord, agentId: string): Line {
  return { below: isWithin(agent, agentId) ? agent.slice(agentId.length) : null, at, event };
}

/** Journals a line as the task's own, whatever ids it names. */
export function recordLine(crew: Crew, { below, at, event }: Line, task: { id: string; agentId: string }): void {
  const own: JournalEvent & { at: number } = { at, ...event };
  // Its path is the other machine's, and undoing or recovering it here would write there.
  if (own.type === "tool.started") own.change = undefined;
  if (below === null) crew.record(crewOf(task.agentId), Object.assign(own, { id: task.id }));
  else crew.record(task.agentId + below, own);
}
