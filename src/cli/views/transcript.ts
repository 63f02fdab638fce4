import { type Step, stepsOf } from "../../client/steps.ts";
import { type Entry, entriesOf } from "../../client/transcript.ts";
import { usageLine } from "../../core/figures.ts";
import { parentOf } from "../../core/ids.ts";
import { clipMiddle } from "../../core/text.ts";
import { addUsage, NO_USAGE, type Usage } from "../../core/usage.ts";
import { isSpending } from "../../journal/history.ts";
import type { JournalRecord } from "../../journal/records.ts";

const LABEL_WIDTH = 13;
const MAX_SHOWN_CHARS = 1500;

/** Lays records out as thought → action → observation, with each subagent set in under the call that started it. */
export class Transcript {
  private readonly agents = new Map<string | undefined, { root: string; usage: Usage }>();
  private readonly entries: Entry[] = [];

  constructor(private readonly isFull: boolean) {}

  add(record: JournalRecord): void {
    if (record.type === "agent.started") this.agents.set(record.agent, { root: record.root, usage: NO_USAGE });
    const agent = this.agents.get(record.agent);
    if (!agent) {
      // A task whose setup failed has an end, and no agent to show it under.
      if (record.type !== "task.ended") return;
      const ends = entriesOf(record, undefined);
      this.entries.push(...ends.map((entry) => ({ ...entry, text: `${record.result.id}: ${entry.text}` })));
      return;
    }
    // Worded at once, so that what is clipped is not kept.
    for (const entry of entriesOf(record, agent.root)) this.entries.push({ ...entry, ...this.worded(entry) });
    if (!isSpending(record)) return;
    for (let id: string | undefined = record.agent; id; id = parentOf(id)) {
      const payer = this.agents.get(id);
      if (payer) payer.usage = addUsage(payer.usage, record.usage);
    }
  }

  get isEmpty(): boolean {
    return this.entries.length === 0;
  }

  toString(): string {
    return stepsOf(this.entries)
      .flatMap((step) => this.linesOf(step))
      .join("\n");
  }

  private linesOf({ entry: { agent, type, title, text }, below }: Step, indent = ""): string[] {
    const inner = below.flatMap((step) => this.linesOf(step, "  │ "));
    if (type !== "agent") {
      const lines = text.trimEnd().split("\n");
      return [...lines.map((line, at) => ((at === 0 ? title : "").padEnd(LABEL_WIDTH) + line).trimEnd()), ...inner];
    }
    const usage = usageLine(this.agents.get(agent)?.usage ?? NO_USAGE);
    return [`── ${agent}  ${title}  ${text}`, ...inner, `── ${usage}`].map((line) => (indent + line).trimEnd());
  }

  private worded({ type, title, text, diff, isError }: Entry): Partial<Entry> {
    const clip = (whole: string): string => (this.isFull ? whole : clipMiddle(whole, MAX_SHOWN_CHARS));
    switch (type) {
      case "thought":
        return { title: "Thought", text: clip(text) };
      case "call":
        return { title: "Action", text: this.isFull ? `${title}\n${text}` : title };
      case "check":
        // What a failed check printed follows, as the next prompt or in the task's end.
        return { text: "" };
      case "result":
        return { title: "Observation", text: `${isError ? "(error) " : ""}${clip(diff ?? text)}`, diff: undefined };
      default:
        return type === "note" ? { text: clip(text) } : {};
    }
  }
}
