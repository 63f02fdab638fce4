import type { HostEvent } from "../orchestrator/events.ts";
import type { RuntimeEvent } from "./api.ts";

/** The host's events follow the journal's format, and may change with it. These are the ones that we promise. */
export function publicEvents(event: HostEvent): RuntimeEvent[] {
  const { agent } = event;
  switch (event.type) {
    case "agent.started":
      return [{ type: "agent.started", agent, agentType: event.agentType, label: event.label }];
    case "turn.ended":
      return [{ type: "agent.ended", agent, status: event.outcome.status }];
    case "model.delta":
      return [{ type: event.kind, agent, text: event.text }];
    case "model.failed":
      return event.retryInMs === undefined ? [] : [{ type: "retry", agent, text: event.error.message }];
    case "model.replied":
      return [
        { type: "reply", agent, text: event.message.text, usage: event.usage },
        ...event.message.calls.map(
          ({ id, name, input }): RuntimeEvent => ({ type: "tool.called", agent, callId: id, tool: name, input }),
        ),
      ];
    case "tool.ended": {
      const { text, isError = false, display } = event.result;
      return [
        { type: "tool.ended", agent, callId: event.callId, tool: event.tool, text, isError, diff: display?.diff },
      ];
    }
    case "task.ended":
      return [{ type: "task.ended", agent: event.result.sessionId ?? agent, result: event.result }];
    case "notice":
      return [{ type: "notice", agent, text: event.text }];
    default:
      return [];
  }
}
