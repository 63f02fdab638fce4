import type { ToolCall as Card, SessionUpdate, ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk";
import type { Asked } from "../client/questions.ts";
import type { Work } from "../client/work.ts";
import { callSummary } from "../core/call-summary.ts";
import type { ToolCall } from "../core/messages.ts";
import { oneLine, printable } from "../core/text.ts";
import type { HostEvent } from "../orchestrator/events.ts";
import type { ClientContext } from "../settings/client-context.ts";
import { absolutePath } from "../tools/caller-paths.ts";
import { diffContent, fenced, markdown, output } from "./tool-content.ts";

const KINDS = new Map<string, ToolKind>([
  ["Read", "read"],
  ["Glob", "search"],
  ["Grep", "search"],
  ["Edit", "edit"],
  ["Write", "edit"],
  ["Bash", "execute"],
  ["BashOutput", "execute"],
  ["KillShell", "execute"],
  ["WebFetch", "fetch"],
  ["Task", "think"],
]);

/** Shows every call of a session, its subagents' too, as one of the editor's tool calls. */
export class ToolCards {
  /** By agent and call, until the call ends. Ours must be unique in the session, and a model's are only so in one chain. */
  private readonly ids = new Map<string, string>();
  private count = 0;

  constructor(
    private readonly work: Work,
    private readonly context: ClientContext,
  ) {}

  /** Call before `work` has the event. */
  updatesFor(event: HostEvent): SessionUpdate[] {
    const { agent } = event;
    const update = (callId: string, fields: Omit<ToolCallUpdate, "toolCallId">): SessionUpdate[] => {
      const toolCallId = this.ids.get(`${agent} ${callId}`);
      return toolCallId ? [{ sessionUpdate: "tool_call_update", toolCallId, ...fields }] : [];
    };
    switch (event.type) {
      case "model.replied":
        return event.message.calls.flatMap((call) => {
          // The plan shows the todo list.
          if (call.name === "TodoWrite" || call.name === "TodoRead") return [];
          const toolCallId = `call-${++this.count}`;
          this.ids.set(`${agent} ${call.id}`, toolCallId);
          return { sessionUpdate: "tool_call", toolCallId, ...this.card(agent, call) };
        });
      case "agent.activity": {
        const { kind, callId } = event.activity;
        return callId && kind !== "wait" ? update(callId, { status: "in_progress" }) : [];
      }
      case "tool.ended": {
        const { text, isError, display } = event.result;
        const content = [event.tool === "Task" ? markdown(text) : output(text)];
        const shown = this.change(agent, this.work.callEndedBy(event).call.input, display?.diff) ?? { content };
        const updates = update(event.callId, { status: isError ? "failed" : "completed", ...shown });
        this.ids.delete(`${agent} ${event.callId}`);
        return updates;
      }
      case "turn.ended": {
        // They keep their ids, since a resumed turn runs them.
        const open = this.work.agents.get(agent)?.calls.keys() ?? [];
        return [...open].flatMap((callId) => update(callId, { status: "failed" }));
      }
      default:
        return [];
    }
  }

  /** The call that a question is about, showing exactly what would be done. */
  asking({ agent, id, callId, tool, input, preview, reason }: Asked): ToolCallUpdate {
    const change = KINDS.get(tool) === "edit" ? this.change(agent, input, preview) : undefined;
    return {
      toolCallId: this.ids.get(`${agent} ${callId}`) ?? id,
      ...this.card(agent, { name: tool, input }),
      ...(change ?? { content: [fenced(preview), output(reason)] }),
    };
  }

  private card(agent: string, call: Pick<ToolCall, "name" | "input">): Omit<Card, "toolCallId"> {
    const { name, input } = call;
    const label = this.work.agents.get(agent)?.label;
    const path = this.pathOf(agent, input);
    const line = Number.isInteger(input.offset) && Number(input.offset) > 0 ? Number(input.offset) : undefined;
    return {
      title: printable((label ? `[${oneLine(label, 40)}] ` : "") + callSummary(call, this.context.project)),
      kind: KINDS.get(name) ?? "other",
      status: "pending",
      rawInput: input,
      locations: path ? [{ path, line }] : [],
    };
  }

  private change(
    agent: string,
    input: ToolCall["input"],
    diff?: string,
  ): Pick<Card, "content" | "locations"> | undefined {
    const path = this.pathOf(agent, input);
    if (diff === undefined || path === undefined) return undefined;
    const { content, line } = diffContent(diff, path);
    return { content, locations: [{ path, line }] };
  }

  private pathOf(agent: string, { file_path }: ToolCall["input"]): string | undefined {
    const { project, env } = this.context;
    const cwd = this.work.agents.get(agent)?.cwd ?? project;
    return typeof file_path === "string" ? absolutePath(file_path, { cwd, env }) : undefined;
  }
}
