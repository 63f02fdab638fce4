// What records say to a person, in the same words in every view. How that is drawn is each view's own.
import { callSummary } from "../core/call-summary.ts";
import { describeFault } from "../core/fault.ts";
import { count, duration } from "../core/figures.ts";
import type { JournalRecord } from "../journal/records.ts";
import type { HostEvent } from "../orchestrator/events.ts";

/** A piece of a whole transcript, as `runtime log` and the web page show it. */
export interface Entry {
  agent: string;
  type: "agent" | "prompt" | "thought" | "answer" | "note" | "call" | "result" | "check";
  /** A label. For a call its summary, and for a result the tool's own, if it gave one. */
  title: string;
  text: string;
  /** Of a call, or of the call that this belongs to. */
  callId?: string;
  diff?: string;
  isError?: boolean;
  durationMs?: number;
}

/** What the runtime itself has to say about an event, for the views that follow a turn as it runs. */
export function remarkOn(event: HostEvent): string | undefined {
  switch (event.type) {
    case "notice":
      return event.text;
    case "model.failed":
      // One that is not tried again ends the turn, whose end tells of it.
      if (event.retryInMs === undefined) return undefined;
      return `${event.error.message} Trying again in ${duration(event.retryInMs)}.`;
    case "chain.compacted":
      return `Compacted the conversation, which had reached ${count(event.tokensBefore)} tokens.`;
    default:
      return undefined;
  }
}

/** `root` is the agent's folder, from which paths are named. */
export const entriesOf = (record: JournalRecord, root: string | undefined): Entry[] =>
  draftsOf(record, root).map((draft) => ({ agent: record.agent, ...draft }));

const DECISIONS = { once: "allowed once", always: "always allowed", no: "denied" };

type Draft = Omit<Entry, "agent">;

const note = (title: string, text: string, more?: Partial<Draft>): Draft[] => [{ type: "note", title, text, ...more }];

const argumentsOf = (input: Record<string, unknown>): string =>
  Object.entries(input)
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join("\n");

function draftsOf(record: JournalRecord, root: string | undefined): Draft[] {
  switch (record.type) {
    case "agent.started":
      return [{ type: "agent", title: record.agentType, text: record.label, callId: record.callId }];
    case "turn.started":
      return [{ type: "prompt", title: "Prompt", text: record.text }];
    case "turn.resumed":
      return note("Resumed", "");
    case "steer.queued":
      return record.isNote ? note("Runtime", record.text) : [{ type: "prompt", title: "Steering", text: record.text }];
    case "note.added":
      return note("Runtime", record.text);
    case "model.replied": {
      const { reasoning = "", text, calls } = record.message;
      const said: Draft[] = [
        { type: "thought", title: "Reasoning", text: reasoning },
        calls.length > 0 ? { type: "thought", title: "", text } : { type: "answer", title: "Answer", text },
      ];
      const asked = calls.map(
        (call): Draft => ({
          type: "call",
          title: callSummary(call, root),
          text: argumentsOf(call.input),
          callId: call.id,
        }),
      );
      return [...said.filter((draft) => draft.text), ...asked];
    }
    case "model.failed": {
      const remark = remarkOn(record);
      return remark ? note("Retry", remark) : [];
    }
    case "approval.answered": {
      const { callId, answer } = record;
      return note("Approval", [DECISIONS[answer.decision], answer.reason].filter(Boolean).join(": "), { callId });
    }
    case "tool.ended": {
      const { callId, durationMs, result } = record;
      const { text, isError, display } = result;
      return [
        { type: "result", title: display?.summary ?? "", text, diff: display?.diff, isError, callId, durationMs },
      ];
    }
    case "chain.compacted":
      return note("Compaction", `at ${count(record.tokensBefore)} tokens\n${record.text}`);
    case "task.checked": {
      const { failure, output = "", durationMs } = record;
      const title = failure ? "Check failed" : "Check passed";
      return [{ type: "check", title, text: failure?.feedback ?? output, isError: Boolean(failure), durationMs }];
    }
    case "turn.ended": {
      const { status, error } = record.outcome;
      const lead = status === "interrupted" ? "" : `${status}: `;
      return error ? note("Ended", lead + describeFault(error), { isError: true }) : [];
    }
    case "task.ended":
      return record.result.error ? note(`Task ${record.result.status}`, record.result.error, { isError: true }) : [];
    default:
      return [];
  }
}
