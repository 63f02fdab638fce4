import type { FaultCode } from "../core/fault.ts";
import type { Usage } from "../core/usage.ts";
import type { Denial, JournalRecord, Outcome } from "../journal/records.ts";
import type { Delta } from "../model/client.ts";

/** What an agent is doing now. For a wait, `detail` is the cause: a setting's name where one would shorten it. */
export interface Activity {
  kind: "model" | "compaction" | "tool" | "subagents" | "wait" | "setup" | "check" | "commit";
  detail: string;
  callId?: string;
  since: number;
  /** The milliseconds that this request or call has waited before, by cause. */
  waits?: Record<string, number>;
}

export interface TurnResult {
  type: "result";
  status: Outcome["status"];
  answer: string;
  sessionId: string;
  /** Of this turn, its subagents included. */
  usage: Usage;
  error?: string;
  errorCode?: FaultCode;
  denials: Denial[];
}

/** Events that only those attached at the time see: the journal holds what they lead to. */
export type LiveEvent =
  | ({ type: "model.delta" } & Delta)
  | { type: "agent.activity"; activity: Activity }
  | { type: "notice"; text: string }
  | TurnResult;

/** All that clients hear. `agent` says whose event it is. */
export type HostEvent = JournalRecord | (LiveEvent & { agent: string });
