// One task's records, read from their places in the journal, as entries for the page.
import { open } from "node:fs/promises";
import { stripVTControlCharacters } from "node:util";
import { type Entry, entriesOf } from "../client/transcript.ts";
import { clipMiddle, printable } from "../core/text.ts";
import { parseRecord } from "../journal/records.ts";
import type { TranscriptPage } from "./api.ts";
import type { Place } from "./batch-view.ts";

const RECORDS_PER_PAGE = 200;
const MAX_TEXT_CHARS = 20_000;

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
      // The task's own agent has no entry, so that its steps stand in one list with its checks, which are the batch's.
      if (record.type !== "agent.started" || record.callId) entries.push(...entriesOf(record, root).map(forPage));
    }
  } finally {
    await handle.close();
  }
  return { entries, next: from + page.length, hasMore: from + page.length < places.length };
}

function forPage({ title, text, diff, ...rest }: Entry): Entry {
  const shown = (raw: string): string => printable(clipMiddle(raw, MAX_TEXT_CHARS)).trimEnd();
  // Colours in a command's output are noise here. In what a model wrote or asked for, the codes are shown.
  const plain = rest.type === "result" || rest.type === "check" ? stripVTControlCharacters(text) : text;
  return { ...rest, title: printable(title), text: shown(plain), diff: diff && shown(diff) };
}
