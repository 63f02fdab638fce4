// What an agent's last turn did to the machine, its subagents included.
import { callSummary } from "../core/call-summary.ts";
import { Fault } from "../core/fault.ts";
import { crewOf, isWithin } from "../core/ids.ts";
import type { FileChange } from "../core/tool-result.ts";
import { scanJournal } from "./scan.ts";

export interface TurnEffects {
  /** In the order made. One that a crash cut off may not have landed. */
  changes: FileChange[];
  /** Every other unsafe call that started. */
  commands: string[];
}

/** With `wholeLife`, of all its turns: a batch task's attempts are one piece of work. */
export async function turnEffects(file: string, id: string, wholeLife: boolean): Promise<TurnEffects> {
  const effects = new Map<string, FileChange | string>();
  const steps = new Map<string, { number: number; summaries: Map<string, string> }>();
  const keyOf = (agent: string, callId: string): string => `${agent} ${steps.get(agent)?.number} ${callId}`;
  let hasStarted = false;
  await scanJournal(
    file,
    (record) => {
      const { agent } = record;
      hasStarted ||= isWithin(agent, id);
      if (record.type === "turn.started" && agent === id && !wholeLife) effects.clear();
      if (record.type === "model.replied") {
        const summaries = new Map(record.message.calls.map((call) => [call.id, callSummary(call)]));
        steps.set(agent, { number: (steps.get(agent)?.number ?? 0) + 1, summaries });
      } else if (record.type === "tool.started") {
        const key = keyOf(agent, record.callId);
        // A change that is made again after a crash takes its later place.
        effects.delete(key);
        effects.set(key, record.change ?? steps.get(agent)?.summaries.get(record.callId) ?? record.tool);
      } else if (record.type === "tool.ended" && record.result.isError) {
        const key = keyOf(agent, record.callId);
        if (typeof effects.get(key) === "object") effects.delete(key);
      }
    },
    { agents: (agent) => isWithin(agent, id) },
  );
  if (!hasStarted) {
    throw new Fault("bad_usage", `There is no agent ${id}.`, {
      remedy: `\`runtime log ${crewOf(id)}\` shows those that ran.`,
    });
  }
  const all = [...effects.values()];
  return {
    changes: all.filter((effect) => typeof effect !== "string"),
    commands: all.filter((effect) => typeof effect === "string"),
  };
}
