import { useEffect, useMemo, useState } from "preact/hooks";
import type { BatchListing, TaskRow } from "../api.ts";
import { type Batch, useBatch } from "./batch-store.ts";
import { Inbox } from "./inbox.tsx";
import { countsOf, Overview } from "./overview.tsx";
import { TaskPanel } from "./task-panel.tsx";
import { TaskTable } from "./task-table.tsx";
import { Timeline } from "./timeline.tsx";

export function BatchPage({ id, openAgent, batches }: { id: string; openAgent?: string; batches: BatchListing[] }) {
  const { batch, error } = useBatch(id);
  const waiting = batch?.questions.length ? `(${batch.questions.length}) ` : "";
  useEffect(() => {
    document.title = `${waiting}${batch?.name ?? id} · runtime`;
  }, [batch?.name, waiting, id]);
  const open = batch?.rows.find(({ agent }) => agent && agent === openAgent);
  const problem = error ?? batch?.problem;
  return (
    <>
      <header>
        <img src="icon.svg" alt="" width="18" height="18" />
        <h1>{batch?.name ?? id}</h1>
        {batch && !error && <span class={`status ${batch.state}`}>{batch.state}</span>}
        <select
          aria-label="Batch"
          value={id}
          onChange={({ currentTarget }) => location.assign(`#${currentTarget.value}`)}
        >
          {batches.map((listed) => (
            <option key={listed.id} value={listed.id}>
              {listed.id} · {listed.title}
            </option>
          ))}
        </select>
      </header>
      <main>
        {problem && (
          <p class="problem" role="alert">
            {problem}
          </p>
        )}
        {batch && <Overview batch={batch} />}
        {batch && <Inbox batchId={id} questions={batch.questions} />}
        <div class="columns">
          {batch && <Tasks batch={batch} open={open} />}
          {open?.agent && <TaskPanel key={open.agent} batchId={id} agent={open.agent} row={open} />}
        </div>
      </main>
    </>
  );
}

/** The timeline and the table, under one filter. */
function Tasks({ batch, open }: { batch: Batch; open?: TaskRow }) {
  const [text, setText] = useState("");
  const [status, setStatus] = useState<string>();
  const { rows, lanes } = useMemo(() => {
    const wanted = text.trim().toLowerCase();
    const rows = batch.rows.filter(
      (row) => (!status || row.status === status) && `${row.id} ${row.note}`.toLowerCase().includes(wanted),
    );
    const ids = new Set(rows.map(({ id }) => id));
    return { rows, lanes: batch.lanes.filter(({ task }) => ids.has(task)) };
  }, [batch, text, status]);
  const choices = countsOf(batch).filter(([name, count]) => name !== "queued" && (count > 0 || name === status));
  return (
    <section class="card tasks" aria-label="Tasks">
      <div class="toolbar">
        <input
          type="search"
          aria-label="Filter"
          placeholder="Filter by id, answer or error"
          onInput={({ currentTarget }) => setText(currentTarget.value)}
        />
        <button type="button" aria-pressed={!status} onClick={() => setStatus(undefined)}>
          all
        </button>
        {choices.map(([name, count]) => (
          <button key={name} type="button" aria-pressed={status === name} onClick={() => setStatus(name)}>
            {name} <span class="quiet">{count}</span>
          </button>
        ))}
      </div>
      <Timeline batch={batch} lanes={lanes} openTask={open?.id} />
      <TaskTable filter={`${status} ${text}`} batch={batch} rows={rows} openTask={open?.id} />
    </section>
  );
}
