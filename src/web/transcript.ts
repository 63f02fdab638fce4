// One task's records, read from their places in the journal, as entries for the page.
import { open } from "node:fs/promises";
import { stripVTControlCharacters } from "node:util";
import { callSummary } from "../core/call-summary.ts";
import { describeFault } from "../core/fault.ts";
import { clipMiddle, printable } from "../core/text.ts";
import { type JournalRecord, parseRecord } from "../journal/records.ts";
import type { Entry, TranscriptPage } from "./api.ts";
import type { Place } from "./batch-view.ts";

const RECORDS_PER_PAGE = 200;
const MAX_TEXT_CHARS = 20_000;

type Draft = Omit<Entry, "agent">;

export async function readTranscript(file: string, places: readonly Place[], from: number): Promise<TranscriptPage> {
  const page = places.slice(from, from + RECORDS_PER_PAGE);
  const entries: Entry[] = [];
  const handle = await open(file);
  try {
    let root: string | undefined;
    for (const [start, end] of page) {
      const { buffer } = await handle.read(Buffer.alloc(end - start), 0, end - start, start);
      const record = parseRecord(JSON.parse(buffer.toString()));
      if (record.type === "agent.started") root = record.root;
      for (const draft of draftsOf(record, root)) entries.push(finished(draft, record.agent));
    }
  } finally {
    await handle.close();
  }
  return { entries, next: from + page.length, hasMore: from + page.length < places.length };
}

function finished({ title, text, diff, ...rest }: Draft, agent: string): Entry {
  const shown = (raw: string): string => printable(clipMiddle(raw, MAX_TEXT_CHARS)).trimEnd();
  // Colours in a command's output are noise here. In what a model wrote or asked for, the codes are shown.
  const plain = rest.type === "result" || rest.type === "check" ? stripVTControlCharacters(text) : text;
  return { ...rest, agent, title: printable(title), text: shown(plain), diff: diff && shown(diff) };
}

const note = (title: string, text: string, isError?: boolean): Draft[] => [{ type: "note", title, text, isError }];

const argumentsOf = (input: Record<string, unknown>): string =>
  Object.entries(input)
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join("\n");

function draftsOf(record: JournalRecord, root: string | undefined): Draft[] {
  switch (record.type) {
    case "agent.started":
      return record.callId ? [{ type: "agent", title: record.agentType, text: "", callId: record.callId }] : [];
    case "turn.started":
      return [{ type: "prompt", title: "Prompt", text: record.text }];
    case "turn.resumed":
      return note("Resumed", "");
    case "steer.queued":
      return [{ type: "prompt", title: "Steering", text: record.text }];
    case "note.added":
      return note("Runtime", record.text);
    case "model.replied": {
      const { reasoning = "", text, calls } = record.message;
      const said: Draft[] = [
        { type: "thought", title: "Reasoning", text: reasoning },
        calls.length > 0 ? { type: "thought", title: "", text } : { type: "answer", title: "Answer", text },
      ];
      const asked = calls.map(
        (call): Draft => ({
          type: "call",
          title: callSummary(call, root),
          text: argumentsOf(call.input),
          callId: call.id,
        }),
      );
      return [...said.filter((draft) => draft.text), ...asked];
    }
    case "model.failed":
      return record.retryInMs === undefined ? [] : note("Retry", record.error.message);
    case "approval.answered":
      return note(record.answer.decision === "no" ? "Denied" : "Approved", record.answer.reason ?? "");
    case "tool.ended": {
      const { callId, durationMs, result } = record;
      const { text, isError, display } = result;
      return [
        { type: "result", title: display?.summary ?? "", text, diff: display?.diff, isError, callId, durationMs },
      ];
    }
    case "chain.compacted":
      return note("Compacted", record.text);
    case "task.checked": {
      const { failure, output = "", durationMs } = record;
      const title = failure ? "Check failed" : "Check passed";
      return [{ type: "check", title, text: failure?.feedback ?? output, isError: Boolean(failure), durationMs }];
    }
    case "turn.ended":
      return record.outcome.error ? note("Turn ended", describeFault(record.outcome.error), true) : [];
    case "task.ended":
      return record.result.error ? note(`Task ${record.result.status}`, record.result.error, true) : [];
    default:
      return [];
  }
}
