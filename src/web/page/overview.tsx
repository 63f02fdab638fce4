import { count, dollars, duration } from "../../core/figures.ts";
import { labelOf, percent } from "../../stats/kinds.ts";
import type { Batch } from "./batch-store.ts";
import { colourOf } from "./colours.ts";

const STATUSES = ["verified", "done", "failed", "skipped", "stopped", "running"];

export function countsOf({ rows, total }: Batch): [status: string, count: number][] {
  const counts = new Map(STATUSES.map((status) => [status, 0]));
  for (const { status } of rows) counts.set(status, (counts.get(status) ?? 0) + 1);
  return [...counts, ["queued", Math.max(0, total - rows.length)]];
}

interface Slice {
  label: string;
  figure: string;
  size: number;
  colour: string;
}

function Breakdown({ slices }: { slices: Slice[] }) {
  return (
    <>
      <div class="bar">
        {slices.map(({ label, size, colour }) => (
          <span key={label} style={{ flexGrow: size, background: `var(${colour})` }} />
        ))}
      </div>
      <ul class="legend">
        {slices.map(({ label, figure, colour }) => (
          <li key={label}>
            <i style={{ background: `var(${colour})` }} />
            <b>{figure}</b> {label}
          </li>
        ))}
      </ul>
    </>
  );
}

export function Overview({ batch }: { batch: Batch }) {
  const { total, usage, stats, elapsedMs } = batch;
  const counts = countsOf(batch).filter(([, size]) => size > 0);
  const finished = batch.rows.filter(({ status }) => status !== "running" && status !== "stopped").length;
  const cached = usage.cachedTokens > 0 ? `, ${percent(usage.cachedTokens / usage.inputTokens)} cached` : "";
  const figures = [
    [`${finished} / ${total}`, "tasks finished"],
    [usage.costUsd === null ? "–" : dollars(usage.costUsd), usage.costUsd === null ? "price unknown" : "spent"],
    [count(usage.inputTokens + usage.outputTokens), `tokens${cached}`],
    [duration(elapsedMs), "elapsed"],
  ];
  return (
    <div class="overview">
      <section class="card" aria-label="Progress">
        <dl>
          {figures.map(([figure, label]) => (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{figure}</dd>
            </div>
          ))}
        </dl>
        <Breakdown slices={counts.map(([label, size]) => ({ label, size, figure: `${size}`, colour: `--${label}` }))} />
      </section>
      <section class="card" aria-label="Where the time went">
        <div>
          <h2>Where the time went</h2>
          <p class="advice">
            {stats.advice.text.split("`").map((piece, at) => (at % 2 ? <code key={piece}>{piece}</code> : piece))}
          </p>
        </div>
        <Breakdown
          slices={stats.time.map(({ kind, ms, share }) => ({
            label: labelOf(kind),
            figure: percent(share),
            size: ms,
            colour: colourOf(kind),
          }))}
        />
      </section>
    </div>
  );
}
