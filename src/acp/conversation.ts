import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { remarkOn } from "../client/transcript.ts";
import type { Work } from "../client/work.ts";
import { addUsage } from "../core/usage.ts";
import type { HostEvent } from "../orchestrator/events.ts";

type ChunkKind = "user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk";

const chunk = (sessionUpdate: ChunkKind, text: string | undefined): SessionUpdate[] =>
  text ? [{ sessionUpdate, content: { type: "text", text } }] : [];

/** The runtime's own words in the thread. Chunks are joined as they come, so these set themselves apart. */
export const aside = (text?: string): SessionUpdate[] => chunk("agent_message_chunk", text && `\n\n${text}\n\n`);

/** The messages, plan and usage of a session, live or from its journal. A subagent's words stay out of them. */
export class Conversation {
  /** The editor shows the prompts that it sends itself. */
  expectsOwnPrompt = false;
  private readonly streamed = new Set<"text" | "reasoning">();

  constructor(
    private readonly work: Work,
    private readonly windowTokens: number,
    private readonly showsNotices: boolean,
  ) {}

  private notice(text: string): SessionUpdate[] {
    return this.showsNotices ? [{ sessionUpdate: "notice", severity: "warning", title: text }] : aside(text);
  }

  /** Call before `work` has the event. */
  updatesFor(event: HostEvent): SessionUpdate[] {
    if (event.type === "notice") return this.notice(event.text);
    if (event.agent !== this.work.main.id) return [];
    switch (event.type) {
      case "turn.started":
        if (!this.expectsOwnPrompt) return chunk("user_message_chunk", event.text);
        this.expectsOwnPrompt = false;
        return [];
      case "steer.queued":
        return event.isNote ? [] : chunk("user_message_chunk", event.text);
      case "model.delta":
        this.streamed.add(event.kind);
        return chunk(event.kind === "text" ? "agent_message_chunk" : "agent_thought_chunk", event.text);
      case "model.replied": {
        const { message, usage } = event;
        const { costUsd } = addUsage(this.work.usage, usage);
        const cost = costUsd === null ? undefined : { amount: costUsd, currency: "USD" };
        return [
          ...(this.streamed.delete("reasoning") ? [] : chunk("agent_thought_chunk", message.reasoning)),
          ...(this.streamed.delete("text") ? [] : chunk("agent_message_chunk", message.text)),
          {
            sessionUpdate: "usage_update",
            used: usage.inputTokens + usage.outputTokens,
            size: this.windowTokens,
            cost,
          },
        ];
      }
      case "model.failed": {
        const wasShown = this.streamed.has("text");
        this.streamed.clear();
        const text = remarkOn(event);
        if (!text) return [];
        // What was streamed cannot be taken back, so the thread itself must say that it starts over.
        return wasShown ? aside(text) : this.notice(text);
      }
      case "tool.ended": {
        const entries = event.result.effects?.todos?.map((todo) => ({ ...todo, priority: "medium" as const }));
        return entries ? [{ sessionUpdate: "plan", entries }] : [];
      }
      case "chain.compacted":
        return aside(remarkOn(event));
      case "turn.ended":
        this.streamed.clear();
        return [];
      default:
        return [];
    }
  }
}
