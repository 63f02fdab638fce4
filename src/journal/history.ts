import { parentOf } from "../core/ids.ts";
import { addUsage, NO_USAGE, type Usage } from "../core/usage.ts";
import { type AgentState, applyRecord, initialState, openCall } from "./agent-state.ts";
import type { JournalRecord, RecordOf } from "./records.ts";

/** The fold over a whole journal: the agents that may still have work, and what all have spent. */
export class History {
  readonly agents = new Map<string, AgentState>();
  spent: Usage = NO_USAGE;
  /** By agent: requests under a budget that have been sent and have not ended. */
  readonly inFlight = new Map<string, Usage>();

  apply(record: JournalRecord): void {
    if (record.type === "agent.started") this.start(record);
    if (record.type === "model.requested") this.inFlight.set(record.agent, record.usage);
    if (isSpending(record) || record.type === "turn.ended") this.inFlight.delete(record.agent);
    if (isSpending(record)) {
      this.spent = addUsage(this.spent, record.usage);
      for (const payer of this.lineage(record.agent)) {
        payer.usage = addUsage(payer.usage, record.usage);
        if (payer.turn) payer.turn.usage = addUsage(payer.turn.usage, record.usage);
      }
    }
    const state = this.agents.get(record.agent);
    if (!state) return;
    if (record.type === "tool.ended") {
      if (record.denial) for (const { turn } of this.lineage(record.agent)) turn?.denials.push(record.denial);
      const subagentId = openCall(state, record.callId)?.subagentId;
      if (subagentId) this.forget(subagentId);
    }
    applyRecord(state, record);
  }

  /** Frees an agent that will not run again, and those below it. */
  forget(id: string): void {
    for (const { subagentId } of this.agents.get(id)?.openCalls ?? []) if (subagentId) this.forget(subagentId);
    this.agents.delete(id);
  }

  /** The agent, then its parent, and so on up to the session or task. */
  lineage(id: string | undefined): AgentState[] {
    const state = id === undefined ? undefined : this.agents.get(id);
    return state ? [state, ...this.lineage(parentOf(state.id))] : [];
  }

  private start(record: RecordOf<"agent.started">): void {
    const ancestors = this.lineage(parentOf(record.agent));
    const [parent] = ancestors;
    this.agents.set(record.agent, initialState(record.agent, record, parent));
    for (const { turn } of ancestors) if (turn) turn.subagents++;
    if (!parent) return;
    parent.childCount++;
    const open = openCall(parent, record.callId);
    if (open) open.subagentId = record.agent;
  }
}

export const isSpending = (
  record: JournalRecord,
): record is RecordOf<"model.replied" | "model.failed" | "chain.compacted"> =>
  record.type === "model.replied" || record.type === "model.failed" || record.type === "chain.compacted";
