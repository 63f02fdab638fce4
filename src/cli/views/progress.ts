import { remarkOn } from "../../client/transcript.ts";
import { Work } from "../../client/work.ts";
import { callSummary } from "../../core/call-summary.ts";
import { denialLines } from "../../core/denial-lines.ts";
import { usageLine } from "../../core/figures.ts";
import { crewOf } from "../../core/ids.ts";
import { oneLine } from "../../core/text.ts";
import type { Attached } from "../../daemon/visitor.ts";
import type { HostEvent, TurnResult } from "../../orchestrator/events.ts";

/** Turns events into plain lines, one or two for each thing that happens. */
export class Progress {
  private readonly work: Work;
  private readonly root: string;

  constructor({ id, project }: Attached) {
    this.work = new Work(id);
    this.root = project;
  }

  linesFor(event: HostEvent): string[] {
    const lines = this.describe(event).filter((line): line is string => Boolean(line));
    this.work.apply(event);
    if (event.agent === crewOf(event.agent)) return lines;
    const label = this.work.agents.get(event.agent)?.label || event.agent;
    return lines.map((line) => `  [${oneLine(label, 30)}] ${line}`);
  }

  private describe(event: HostEvent): (string | false | undefined)[] {
    switch (event.type) {
      case "agent.started":
        return [event.agent !== crewOf(event.agent) && `${event.agentType} started as ${event.agent}`];
      case "model.replied": {
        const { text, reasoning, calls } = event.message;
        return [reasoning && `thinking: ${oneLine(reasoning, 300)}`, calls.length > 0 && oneLine(text, 300)];
      }
      case "tool.ended": {
        const { isError, text, display } = event.result;
        const outcome = display?.summary ?? (isError ? text : "");
        const call = callSummary(this.work.callEndedBy(event).call, this.root);
        return [`${isError ? "✗" : "✓"} ${call}${outcome && `: ${oneLine(outcome, 300)}`}`];
      }
      case "approval.requested":
        return [`${event.tool} waits for an answer to ${event.id}.`];
      default:
        return [remarkOn(event)];
    }
  }
}

/** What follows a turn's answer: the cause of a failure, what was denied, and what it cost. */
export function closingLines({ error, denials, usage, sessionId }: TurnResult): string[] {
  return [...(error ? [`runtime: ${error}`] : []), ...denialLines(denials), `${sessionId}: ${usageLine(usage)}`];
}
