import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { compareNaturally, count, dollars, duration } from "../../core/figures.ts";
import type { TaskRow } from "../api.ts";
import type { Batch } from "./batch-store.ts";
import { useViewport } from "./scrolling.ts";

/** As in tasks.css. */
const ROW_HEIGHT = 30;
const SPARE_ROWS = 8;

interface Column {
  name: string;
  value(row: TaskRow): string | number;
  /** For the columns that hold numbers. */
  format?(value: number): string;
}

const COLUMNS: Column[] = [
  { name: "Task", value: (row) => row.id },
  { name: "Status", value: (row) => row.status },
  { name: "Time", value: (row) => row.durationMs, format: duration },
  { name: "Cost", value: (row) => row.usage.costUsd ?? 0, format: dollars },
  { name: "Tokens", value: ({ usage }) => usage.inputTokens + usage.outputTokens, format: count },
  { name: "Steps", value: (row) => row.steps, format: count },
  { name: "Tries", value: (row) => row.attempts, format: count },
  { name: "Files", value: (row) => row.files, format: count },
  { name: "Latest", value: (row) => row.note },
];

const compare = (a: string | number, b: string | number): number =>
  typeof a === "number" ? a - Number(b) : compareNaturally(a, String(b));

interface Props {
  batch: Batch;
  rows: TaskRow[];
  /** Changes when other rows are asked for. */
  filter: string;
  openTask?: string;
}

/** Only the rows in sight are in the document. Until a column is chosen, those that run come first. */
export function TaskTable({ batch, rows, filter, openTask }: Props) {
  const [ref, { top, height }] = useViewport();
  const [order, setOrder] = useState<{ column: Column; sign: number }>();
  const sorted = useMemo(
    () =>
      rows.toSorted((a, b) =>
        order
          ? order.sign * compare(order.column.value(a), order.column.value(b))
          : Number(b.status === "running") - Number(a.status === "running"),
      ),
    [rows, order],
  );
  useLayoutEffect(() => void ref.current?.scrollTo(0, 0), [filter, order]);
  const shown = Math.ceil(height / ROW_HEIGHT) + 2 * SPARE_ROWS;
  const first = Math.max(0, Math.min(Math.floor(top / ROW_HEIGHT) - SPARE_ROWS, sorted.length - shown));
  const sortBy = (column: Column): void =>
    setOrder({ column, sign: order?.column === column ? -order.sign : column.format ? -1 : 1 });
  const direction = (column: Column) => {
    if (order?.column === column) return order.sign > 0 ? "ascending" : "descending";
  };
  return (
    <div class="table" ref={ref}>
      <table aria-rowcount={sorted.length + 1}>
        <thead>
          <tr>
            {COLUMNS.map((column) => (
              <th key={column.name} class={column.format && "number"} aria-sort={direction(column)}>
                <button type="button" onClick={() => sortBy(column)}>
                  {column.name}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody style={{ height: `${sorted.length * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` }}>
          {sorted.slice(first, first + shown).map((row) => (
            <Row key={row.id} row={row} batch={batch} isOpen={row.id === openTask} />
          ))}
        </tbody>
      </table>
      {sorted.length === 0 && <p class="empty">No task matches.</p>}
    </div>
  );
}

function Row({ row, batch, isOpen }: { row: TaskRow; batch: Batch; isOpen: boolean }) {
  const latest = batch.doing[row.agent ?? ""]?.text ?? row.note;
  return (
    <tr class={isOpen ? "open" : ""}>
      <td>
        {row.agent ? (
          <a href={`#${row.agent}`} title={row.id}>
            {row.id}
          </a>
        ) : (
          row.id
        )}
      </td>
      <td>
        <span class={`status ${row.status}`}>{row.status}</span>
      </td>
      {COLUMNS.map(
        ({ name, value, format }) =>
          format && (
            <td key={name} class="number">
              {value(row) ? format(Number(value(row))) : "–"}
            </td>
          ),
      )}
      <td class="quiet">{latest}</td>
    </tr>
  );
}
