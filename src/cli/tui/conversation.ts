import { remarkOn } from "../../client/transcript.ts";
import { type WatchedAgent, Work } from "../../client/work.ts";
import { describeFault } from "../../core/fault.ts";
import { count, dollars, duration } from "../../core/figures.ts";
import { plural } from "../../core/text.ts";
import type { RecordOf } from "../../journal/records.ts";
import type { HostEvent } from "../../orchestrator/events.ts";
import { shownLine } from "./layout.ts";
import { ReplyStream } from "./reply-stream.ts";
import { bold, dim, green, magenta, yellow } from "./style.ts";
import { type Block, callBlock, callTitle, errorBlock, noteBlock, promptBlock } from "./views/blocks.ts";
import { todoLines } from "./views/todos.ts";

/** A turn that took longer ends with its time and cost. */
const LONG_TURN_MS = 10_000;

/** Turns one session's events, stored or live, into blocks for scroll-back. */
export class Conversation {
  readonly work: Work;
  reply: ReplyStream;
  /** A turn's end is followed by its result, which repeats the error. */
  private hasToldEnd = false;

  constructor(
    id: string,
    readonly root: string,
    private readonly print: (block: Block) => void,
  ) {
    this.work = new Work(id);
    this.reply = new ReplyStream(print, false);
  }

  take(event: HostEvent): void {
    const agent = this.work.agents.get(event.agent);
    if (event.type === "notice") this.remark(event);
    else if (agent && event.type === "tool.ended") this.callEnded(agent, event);
    else if (agent === this.work.main) this.tell(event);
    this.work.apply(event);
  }

  private tell(event: HostEvent): void {
    switch (event.type) {
      case "turn.started":
        this.print(promptBlock(event.text));
        break;
      case "steer.delivered":
        if (this.work.steering[0]) this.print(promptBlock(this.work.steering[0]));
        break;
      case "turn.resumed":
        this.print(noteBlock("Going on from the last step."));
        break;
      case "agent.activity":
        if (event.activity.kind === "model") this.reply = new ReplyStream(this.print, true);
        break;
      case "model.delta":
        if (this.work.main.activity?.kind !== "compaction") this.reply.add(event);
        break;
      case "model.replied":
        this.endReply(event);
        break;
      case "model.failed":
        this.endReply();
        this.remark(event);
        break;
      case "chain.compacted":
        this.remark(event);
        break;
      case "turn.ended":
        this.endReply();
        this.turnEnded(event);
        this.hasToldEnd = true;
        break;
      case "result":
        if (event.error && !this.hasToldEnd) this.print(errorBlock(event.error));
        this.hasToldEnd = false;
        break;
    }
  }

  /** The journal cannot tell a running turn from one whose host died: the host does. */
  caughtUp(isBusy: boolean): void {
    this.hasToldEnd = false;
    this.work.main.isRunning = isBusy;
    if (!isBusy) for (const agent of this.work.subagents) agent.isRunning = false;
  }

  private remark(event: HostEvent): void {
    const text = remarkOn(event);
    if (text) this.print(event.type === "chain.compacted" ? noteBlock(text) : noteBlock(text, yellow, "!"));
  }

  private endReply(record?: RecordOf<"model.replied">): void {
    this.reply.end(record?.message);
    this.reply = new ReplyStream(this.print, false);
  }

  private turnEnded({ outcome: { status, error }, at }: RecordOf<"turn.ended">): void {
    const { main, turnUsage } = this.work;
    const tookMs = at - main.startedAt;
    if (status === "interrupted") {
      const text = `${error ? describeFault(error) : "Interrupted."} Say what to do instead, or /continue.`;
      this.print({ lines: noteBlock(text, yellow, "■").lines });
    } else if (error) this.print(errorBlock(`${describeFault(error)} /continue tries again.`));
    else if (tookMs >= LONG_TURN_MS) {
      const cost = turnUsage.costUsd ? ` · ${dollars(turnUsage.costUsd)}` : "";
      this.print({ lines: noteBlock(`Worked for ${duration(tookMs)}${cost}`).lines });
    }
  }

  private callEnded(agent: WatchedAgent, record: RecordOf<"tool.ended">): void {
    const { call, subagent, wasPreviewed } = this.work.callEndedBy(record);
    const isOwn = agent === this.work.main;
    const todos = record.result.effects?.todos;
    // Of a subagent's calls, only those that changed a file, were asked about or were refused stay on the screen.
    if (!isOwn && !record.result.display?.diff && !wasPreviewed && !record.denial) return;
    if (isOwn && todos) {
      // The list is shown live while it has work left. Scroll-back gets it when it is new, and when it is done.
      const isNew = todos.some(({ content }) => !this.work.todos.some((known) => known.content === content));
      if (!isNew && todos.some(({ status }) => status !== "completed")) return;
      const heading = `${green("✓")} ${bold("Todos")}${dim(` · ${record.result.display?.summary}`)}`;
      this.print({ lines: (width) => [heading, ...todoLines(todos, width)] });
      return;
    }
    const tokens = subagent && count(subagent.usage.inputTokens + subagent.usage.outputTokens);
    this.print(
      callBlock({
        title: (isOwn ? "" : magenta(`${shownLine(agent.label, 24)} › `)) + callTitle(call, this.root),
        record,
        wasPreviewed: wasPreviewed ?? false,
        summary: subagent && `${plural(subagent.callCount, "call")} · ${tokens} tokens`,
      }),
    );
  }
}
