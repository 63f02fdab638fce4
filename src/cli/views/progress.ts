import { callSummary } from "../../core/call-summary.ts";
import { denialLines } from "../../core/denial-lines.ts";
import { count, duration, usageLine } from "../../core/figures.ts";
import { crewOf } from "../../core/ids.ts";
import { oneLine } from "../../core/text.ts";
import type { HostEvent, TurnResult } from "../../orchestrator/events.ts";

/** Turns events into plain lines, one or two for each thing that happens. */
export class Progress {
  private readonly labels = new Map<string, string>();
  /** By agent and call, from the reply that makes a call to its result. */
  private readonly calls = new Map<string, string>();

  constructor(private readonly root: string) {}

  linesFor(event: HostEvent): string[] {
    const lines = this.describe(event).filter((line): line is string => Boolean(line));
    if (event.agent === crewOf(event.agent)) return lines;
    const label = this.labels.get(event.agent) ?? event.agent;
    if (event.type === "turn.ended") this.labels.delete(event.agent);
    return lines.map((line) => `  [${label}] ${line}`);
  }

  private describe(event: HostEvent): (string | false | undefined)[] {
    const isSubagent = event.agent !== crewOf(event.agent);
    switch (event.type) {
      case "agent.started":
        this.labels.set(event.agent, oneLine(event.label, 30));
        return [isSubagent && `${event.agentType} started as ${event.agent}`];
      case "model.replied": {
        const { text, reasoning, calls } = event.message;
        for (const call of calls) this.calls.set(`${event.agent} ${call.id}`, callSummary(call, this.root));
        return [reasoning && `thinking: ${oneLine(reasoning, 300)}`, calls.length > 0 && oneLine(text, 300)];
      }
      case "tool.ended": {
        const key = `${event.agent} ${event.callId}`;
        const call = this.calls.get(key) ?? event.tool;
        this.calls.delete(key);
        const { isError, text, display } = event.result;
        const outcome = display?.summary ?? (isError ? text : "");
        return [`${isError ? "✗" : "✓"} ${call}${outcome && `: ${oneLine(outcome, 300)}`}`];
      }
      case "approval.requested":
        return [`${event.tool} waits for an answer to ${event.id}.`];
      case "model.failed":
        return [event.retryInMs !== undefined && `${event.error.message} Retrying in ${duration(event.retryInMs)}.`];
      case "chain.compacted":
        return [`Compacted the conversation, which had reached ${count(event.tokensBefore)} tokens.`];
      case "notice":
        return [event.text];
      default:
        return [];
    }
  }
}

/** What follows a turn's answer: the cause of a failure, what was denied, and what it cost. */
export function closingLines({ error, denials, usage, sessionId }: TurnResult): string[] {
  return [...(error ? [`runtime: ${error}`] : []), ...denialLines(denials), `${sessionId}: ${usageLine(usage)}`];
}
