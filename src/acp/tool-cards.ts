import type { ToolCall as Card, SessionUpdate, ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk";
import { callSummary } from "../core/call-summary.ts";
import { parentOf } from "../core/ids.ts";
import type { ToolCall } from "../core/messages.ts";
import { oneLine, printable } from "../core/text.ts";
import type { Question } from "../orchestrator/calls/gate.ts";
import type { HostEvent } from "../orchestrator/events.ts";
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

interface Caller {
  /** Names a subagent in the titles of its calls. */
  prefix: string;
  root: string;
  cwd: string;
  open: Map<string, { toolCallId: string; call: ToolCall }>;
}

/** Shows every call of a session, its subagents' too, as one of the editor's tool calls. */
export class ToolCards {
  private readonly callers = new Map<string, Caller>();
  /** Ours must be unique in the session, and a model's are only so in one chain. */
  private count = 0;

  constructor(private readonly env: Record<string, string>) {}

  updatesFor(event: HostEvent): SessionUpdate[] {
    if (event.type === "agent.started") {
      const prefix = parentOf(event.agent) ? `[${oneLine(event.label, 40)}] ` : "";
      this.callers.set(event.agent, { prefix, root: event.root, cwd: event.root, open: new Map() });
    }
    const caller = this.callers.get(event.agent);
    if (!caller) return [];
    const update = (callId: string, fields: Omit<ToolCallUpdate, "toolCallId">): SessionUpdate[] => {
      const toolCallId = caller.open.get(callId)?.toolCallId;
      return toolCallId ? [{ sessionUpdate: "tool_call_update", toolCallId, ...fields }] : [];
    };
    switch (event.type) {
      case "model.replied":
        // The plan shows the todo list.
        return event.message.calls
          .filter(({ name }) => name !== "TodoWrite" && name !== "TodoRead")
          .map((call) => ({ sessionUpdate: "tool_call", ...this.open(caller, call) }));
      case "agent.activity": {
        const { kind, callId } = event.activity;
        return callId && kind !== "wait" ? update(callId, { status: "in_progress" }) : [];
      }
      case "tool.ended": {
        const { text, isError, display, effects } = event.result;
        const content = [event.tool === "Task" ? markdown(text) : output(text)];
        const shown = this.change(caller, event.callId, display?.diff) ?? { content };
        const updates = update(event.callId, { status: isError ? "failed" : "completed", ...shown });
        caller.open.delete(event.callId);
        caller.cwd = effects?.cwd ?? caller.cwd;
        return updates;
      }
      case "turn.ended":
        // They stay open here, since a resumed turn runs them.
        return [...caller.open.keys()].flatMap((callId) => update(callId, { status: "failed" }));
      default:
        return [];
    }
  }

  /** The call that a question is about, showing exactly what would be done. */
  asking({ agent, id, callId, tool, input, preview, reason }: Question & { agent: string }): ToolCallUpdate {
    const caller = this.callers.get(agent);
    const toolCallId = caller?.open.get(callId)?.toolCallId ?? id;
    const shown = (caller && KINDS.get(tool) === "edit" && this.change(caller, callId, preview)) || {
      content: [fenced(preview), output(reason)],
    };
    return { ...this.card(caller, toolCallId, { name: tool, input }), ...shown };
  }

  private open(caller: Caller, call: ToolCall): Card {
    const toolCallId = `call-${++this.count}`;
    caller.open.set(call.id, { toolCallId, call });
    return this.card(caller, toolCallId, call);
  }

  private card(caller: Caller | undefined, toolCallId: string, call: Pick<ToolCall, "name" | "input">): Card {
    const { name, input } = call;
    const path = caller && this.pathOf(caller, input);
    const line = Number.isInteger(input.offset) && Number(input.offset) > 0 ? Number(input.offset) : undefined;
    return {
      toolCallId,
      title: printable((caller?.prefix ?? "") + callSummary(call, caller?.root)),
      kind: KINDS.get(name) ?? "other",
      status: "pending",
      rawInput: input,
      locations: path ? [{ path, line }] : [],
    };
  }

  private change(caller: Caller, callId: string, diff?: string): Pick<Card, "content" | "locations"> | undefined {
    const path = this.pathOf(caller, caller.open.get(callId)?.call.input ?? {});
    if (diff === undefined || path === undefined) return undefined;
    const { content, line } = diffContent(diff, path);
    return { content, locations: [{ path, line }] };
  }

  private pathOf({ cwd }: Caller, { file_path }: ToolCall["input"]): string | undefined {
    return typeof file_path === "string" ? absolutePath(file_path, { cwd, env: this.env }) : undefined;
  }
}
