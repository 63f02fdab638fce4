import { callSummary } from "../../core/call-summary.ts";
import { describeFault } from "../../core/fault.ts";
import { count, usageLine } from "../../core/figures.ts";
import { parentOf } from "../../core/ids.ts";
import type { ToolCall } from "../../core/messages.ts";
import { clipMiddle } from "../../core/text.ts";
import { addUsage, NO_USAGE, type Usage } from "../../core/usage.ts";
import { isSpending } from "../../journal/history.ts";
import type { JournalRecord } from "../../journal/records.ts";

const LABEL_WIDTH = 13;
const MAX_SHOWN_CHARS = 1500;

/** A call is followed by its own subagent and result, wherever in the journal those fall. */
type Entry = string | Entry[] | Chapter;

interface Chapter {
  heading: string;
  entries: Entry[];
  calls: Map<string, Entry[]>;
  root: string;
  usage: Usage;
}

/** Lays records out as thought → action → observation, with each subagent set in under the call that started it. */
export class Transcript {
  private readonly chapters = new Map<string | undefined, Chapter>();
  private readonly outermost: Chapter[] = [];

  constructor(private readonly isFull: boolean) {}

  add(record: JournalRecord): void {
    if (record.type === "agent.started") {
      const heading = [record.agent, record.agentType, record.label].filter(Boolean).join("  ");
      const chapter: Chapter = { heading, entries: [], calls: new Map(), root: record.root, usage: NO_USAGE };
      this.chapters.set(record.agent, chapter);
      const parent = this.chapters.get(parentOf(record.agent));
      (parent?.calls.get(record.callId ?? "") ?? this.outermost).push(chapter);
    }
    const chapter = this.chapters.get(record.agent);
    if (!chapter) return;
    const place = ("callId" in record && chapter.calls.get(record.callId ?? "")) || chapter.entries;
    place.push(this.entriesFor(record, chapter));
    if (!isSpending(record)) return;
    for (let id: string | undefined = record.agent; id; id = parentOf(id)) {
      const payer = this.chapters.get(id);
      if (payer) payer.usage = addUsage(payer.usage, record.usage);
    }
  }

  get isEmpty(): boolean {
    return this.outermost.length === 0;
  }

  *lines(entry: Entry = this.outermost, indent = ""): Generator<string> {
    if (typeof entry === "string") for (const line of entry.split("\n")) yield (indent + line).trimEnd();
    else if (Array.isArray(entry)) for (const part of entry) yield* this.lines(part, indent);
    else {
      const own = this.outermost.includes(entry) ? indent : `${indent}  │ `;
      yield* this.lines([`── ${entry.heading}`, entry.entries, `── ${usageLine(entry.usage)}`], own);
    }
  }

  private entriesFor(record: JournalRecord, chapter: Chapter): Entry[] {
    switch (record.type) {
      case "turn.started":
        return [labelled("Prompt", record.text)];
      case "turn.resumed":
        return ["Resumed"];
      case "steer.queued":
        return [labelled("Steering", record.text)];
      case "note.added":
        return [labelled("Runtime", record.text)];
      case "model.replied": {
        const { reasoning, text, calls } = record.message;
        const actions = calls.map((call) => {
          const entries = [labelled("Action", this.action(call, chapter.root))];
          chapter.calls.set(call.id, entries);
          return entries;
        });
        const said = text ? [labelled(calls.length > 0 ? "Thought" : "Answer", text)] : [];
        return [...(reasoning ? [labelled("Thought", this.clip(reasoning))] : []), ...said, ...actions];
      }
      case "model.failed":
        return record.retryInMs === undefined ? [] : [labelled("Retry", record.error.message)];
      case "approval.answered":
        return [labelled("Approval", [record.answer.decision, record.answer.reason].filter(Boolean).join(": "))];
      case "tool.ended": {
        const { isError, text, display } = record.result;
        return [labelled("Observation", `${isError ? "(error) " : ""}${this.clip(display?.diff ?? text)}`)];
      }
      case "chain.compacted":
        return [labelled("Compaction", `at ${count(record.tokensBefore)} tokens\n${this.clip(record.text)}`)];
      case "turn.ended": {
        const { status, error } = record.outcome;
        return error ? [labelled("Ended", `${status}: ${describeFault(error)}`)] : [];
      }
      default:
        return [];
    }
  }

  private action(call: ToolCall, root: string): string {
    return this.isFull ? `${call.name} ${JSON.stringify(call.input)}` : callSummary(call, root);
  }

  private clip(text: string): string {
    return this.isFull ? text : clipMiddle(text, MAX_SHOWN_CHARS);
  }
}

const labelled = (label: string, text: string): string =>
  label.padEnd(LABEL_WIDTH) + text.trimEnd().replaceAll("\n", `\n${" ".repeat(LABEL_WIDTH)}`);
