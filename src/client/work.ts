import { isWithin, parentOf } from "../core/ids.ts";
import type { Todo, ToolCall } from "../core/messages.ts";
import { addUsage, NO_USAGE, type Usage } from "../core/usage.ts";
import { isSpending } from "../journal/history.ts";
import type { RecordOf } from "../journal/records.ts";
import type { Activity, HostEvent } from "../orchestrator/events.ts";

export interface OpenCall {
  /** As it will run: a hook may have changed it. */
  call: ToolCall;
  /** Absent until its turn comes. */
  activity?: Activity;
  wasPreviewed?: boolean;
  subagent?: WatchedAgent;
}

/** The session's own agent, or a subagent. */
export interface WatchedAgent {
  id: string;
  label: string;
  /** Where its shell stands, once a command has moved it. */
  cwd?: string;
  startedAt: number;
  isRunning: boolean;
  activity?: Activity;
  calls: Map<string, OpenCall>;
  callCount: number;
  usage: Usage;
}

const newAgent = (id: string): WatchedAgent => ({
  id,
  label: "",
  startedAt: Date.now(),
  isRunning: false,
  calls: new Map(),
  callCount: 0,
  usage: NO_USAGE,
});

/**
 * Where the work of an agent and all below it stands, folded from its events. It holds only what is under way, so a
 * view looks up the call that a result ends before it applies that event.
 */
export class Work {
  readonly main: WatchedAgent;
  readonly agents: Map<string, WatchedAgent>;
  todos: Todo[] = [];
  /** Messages that the model has yet to see. A gap stands for one of the runtime's own. */
  readonly steering: (string | undefined)[] = [];
  /** As the provider last counted it. Unknown before the first reply, and after a compaction. */
  contextTokens?: number;
  /** Subagents included. */
  usage = NO_USAGE;
  turnUsage = NO_USAGE;
  hasStarted = false;

  constructor(id: string) {
    this.main = newAgent(id);
    this.agents = new Map([[id, this.main]]);
  }

  get subagents(): WatchedAgent[] {
    return [...this.agents.values()].filter((agent) => agent !== this.main && agent.isRunning);
  }

  /** The call that a result answers: by name alone, if it was made before the view began to listen. */
  callEndedBy({ agent, callId, tool }: RecordOf<"tool.ended">): OpenCall {
    return this.agents.get(agent)?.calls.get(callId) ?? { call: { id: callId, name: tool, input: {} } };
  }

  /** Work is on its way, so that the next message steers it, and Esc stops it. */
  expectTurn(): void {
    if (!this.main.isRunning) Object.assign(this.main, { isRunning: true, startedAt: Date.now() });
  }

  apply(event: HostEvent): void {
    if (event.type === "agent.started" && event.agent !== this.main.id) {
      const subagent = { ...newAgent(event.agent), label: event.label };
      const parent = this.agents.get(parentOf(event.agent) ?? "");
      const open = parent?.calls.get(event.callId ?? "");
      if (open) open.subagent = subagent;
      this.agents.set(event.agent, subagent);
    }
    // A view that did not read the journal first hears of a subagent from before its time this way.
    if (event.type === "model.replied" && !this.agents.has(event.agent)) {
      this.agents.set(event.agent, newAgent(event.agent));
    }
    const agent = this.agents.get(event.agent);
    if (!agent) return;
    this.applyToAgent(agent, event);
    if (agent === this.main) this.applyToSession(event);
    if ("at" in event && isSpending(event)) {
      agent.usage = addUsage(agent.usage, event.usage);
      this.usage = addUsage(this.usage, event.usage);
      this.turnUsage = addUsage(this.turnUsage, event.usage);
    }
  }

  private applyToAgent(agent: WatchedAgent, event: HostEvent): void {
    switch (event.type) {
      case "turn.started":
      case "turn.resumed":
        Object.assign(agent, { isRunning: true, startedAt: event.at, activity: undefined });
        break;
      case "turn.ended":
      case "result":
        Object.assign(agent, { isRunning: false, activity: undefined });
        for (const open of agent.calls.values()) open.activity = undefined;
        break;
      case "agent.activity": {
        // A compaction between turns has no other sign of its start.
        if (!agent.isRunning && event.activity.kind === "compaction")
          Object.assign(agent, { isRunning: true, startedAt: event.activity.since });
        agent.activity = event.activity;
        const open = agent.calls.get(event.activity.callId ?? "");
        if (open) open.activity = event.activity;
        break;
      }
      case "model.replied":
        agent.calls = new Map(event.message.calls.map((call) => [call.id, { call }]));
        break;
      case "call.forwarded":
      case "hook.decided": {
        const open = agent.calls.get(event.callId);
        const name = "tool" in event ? event.tool : undefined;
        if (open) open.call = { ...open.call, name: name ?? open.call.name, input: event.input ?? open.call.input };
        break;
      }
      case "tool.ended": {
        const subagent = agent.calls.get(event.callId)?.subagent;
        if (subagent) for (const id of this.agents.keys()) if (isWithin(id, subagent.id)) this.agents.delete(id);
        agent.calls.delete(event.callId);
        agent.callCount++;
        agent.cwd = event.result.effects?.cwd ?? agent.cwd;
        break;
      }
    }
  }

  private applyToSession(event: HostEvent): void {
    if (event.type === "turn.started") Object.assign(this, { turnUsage: NO_USAGE, hasStarted: true });
    else if (event.type === "steer.queued") this.steering.push(event.isNote ? undefined : event.text);
    else if (event.type === "steer.delivered") this.steering.shift();
    else if (event.type === "tool.ended") this.todos = event.result.effects?.todos ?? this.todos;
    else if (event.type === "model.replied") this.contextTokens = event.usage.inputTokens + event.usage.outputTokens;
    else if (event.type === "chain.compacted") this.contextTokens = undefined;
  }
}
