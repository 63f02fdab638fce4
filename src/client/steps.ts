// The web page runs this too, so it imports no code.
import type { Entry } from "./transcript.ts";

export interface Step {
  entry: Entry;
  /** For an agent, all that it did. For a call: its approval, the subagent that it started, and its result. */
  below: Step[];
}

/** Puts each entry with its agent and its call, wherever in the journal it falls. */
export function stepsOf(entries: readonly Entry[]): Step[] {
  const top: Step[] = [];
  /** By agent, or by agent and call. */
  const places = new Map<string, Step[]>();
  for (const entry of entries) {
    const { type, agent, callId } = entry;
    const step: Step = { entry, below: [] };
    const caller = type === "agent" ? agent.slice(0, agent.lastIndexOf(".")) : agent;
    const call = type === "call" ? undefined : places.get(`${caller} ${callId}`);
    (call ?? places.get(agent) ?? top).push(step);
    if (type === "agent") places.set(agent, step.below);
    else if (type === "call") places.set(`${agent} ${callId}`, step.below);
  }
  return top;
}
