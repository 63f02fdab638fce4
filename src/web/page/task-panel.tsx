import { useEffect, useRef, useState } from "preact/hooks";
import type { Entry } from "../../client/transcript.ts";
import { duration, usageLine } from "../../core/figures.ts";
import type { Diff, TaskRow, TranscriptPage } from "../api.ts";
import { Patch } from "./patch.tsx";
import { request, usePolling } from "./polling.ts";
import { Check, Transcript } from "./transcript.tsx";

const TABS = ["Transcript", "Checks", "Diff"] as const;

interface Props {
  batchId: string;
  agent: string;
  row: TaskRow;
}

/** Kept from task to task, for going through the diffs of many. */
let lastTab: (typeof TABS)[number] = "Transcript";

export function TaskPanel({ batchId, agent, row }: Props) {
  const [tab, setTab] = useState(lastTab);
  lastTab = tab;
  const [entries, setEntries] = useState<Entry[]>([]);
  const next = useRef(0);
  const error = usePolling(async () => {
    const page = await request<TranscriptPage>(`/${batchId}/transcripts/${agent}?from=${next.current}`);
    next.current = page.next;
    if (page.entries.length > 0) setEntries((earlier) => [...earlier, ...page.entries]);
    return page.hasMore;
  });
  useEffect(() => {
    const close = ({ key }: KeyboardEvent): unknown => key === "Escape" && location.assign(`#${batchId}`);
    addEventListener("keydown", close);
    return () => removeEventListener("keydown", close);
  }, [batchId]);
  const checks = entries.filter(({ type }) => type === "check");
  return (
    <aside class="card panel" aria-label="Task">
      <div class="heading">
        <h2>{row.id}</h2>
        <span class={`status ${row.status}`}>{row.status}</span>
        <a href={`#${batchId}`} aria-label="Close" title="Close (Esc)">
          ×
        </a>
        <p class="quiet">
          {agent} · {duration(row.durationMs)} · {usageLine(row.usage)}
        </p>
      </div>
      <div role="tablist">
        {TABS.map((name) => (
          <button key={name} type="button" role="tab" aria-selected={tab === name} onClick={() => setTab(name)}>
            {name}
          </button>
        ))}
      </div>
      <div role="tabpanel" key={tab}>
        {error && <p class="bad">{error}</p>}
        {tab === "Transcript" && <Transcript entries={entries} />}
        {tab === "Checks" && checks.map((entry, at) => <Check key={at} entry={entry} isOpen />)}
        {tab === "Checks" && checks.length === 0 && <p class="empty">No check has run.</p>}
        {tab === "Diff" && <Changes batchId={batchId} agent={agent} row={row} entries={entries} />}
      </div>
    </aside>
  );
}

/** What its commit holds; for a task that has none, or not yet, the edits that its calls made. */
function Changes({ batchId, agent, row, entries }: Props & { entries: Entry[] }) {
  const [diff, setDiff] = useState<Diff | Error>();
  useEffect(() => {
    request<Diff>(`/${batchId}/diffs/${agent}`).then(setDiff, setDiff);
  }, [batchId, agent, row.status]);
  if (!diff) return null;
  if (diff instanceof Error) return <p class="bad">{diff.message}</p>;
  const patch = diff.branch ? diff.patch : entries.flatMap((entry) => entry.diff ?? []).join("\n");
  if (!patch) return <p class="empty">No changes were recorded.</p>;
  return (
    <>
      <p class="quiet">
        {diff.branch
          ? `On ${diff.branch}`
          : "No commit holds this work. These are its edits, less what commands changed."}
      </p>
      <Patch text={patch} />
    </>
  );
}
