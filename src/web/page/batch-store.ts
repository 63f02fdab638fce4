// The page's copy of a batch, kept up to date by applying what has changed.

import { useRef, useState } from "preact/hooks";
import { compareNaturally } from "../../core/figures.ts";
import { isQueue } from "../../stats/kinds.ts";
import type { Lane, Span, TaskRow, Update } from "../api.ts";
import { request, usePolling } from "./polling.ts";

export interface DrawnLane extends Lane {
  spans: Span[];
  /** The time that its work covers, the queue left out. */
  from: number;
  to: number;
}

export interface Batch extends Omit<Update, "rows" | "lanes" | "spans"> {
  rows: TaskRow[];
  /** In the order in which their tasks started, each subagent under its parent. */
  lanes: DrawnLane[];
}

class Store {
  private readonly rows = new Map<string, TaskRow>();
  private readonly lanes: DrawnLane[] = [];
  private ordered: DrawnLane[] = [];

  constructor(readonly epoch: string) {}

  apply({ rows, lanes, spans, ...whole }: Update): Batch {
    for (const row of rows) this.rows.set(row.id, row);
    const added = lanes.map((lane) => ({ ...lane, spans: [], from: Number.POSITIVE_INFINITY, to: 0 }));
    for (const lane of added) this.lanes.push(lane);
    if (added.length > 0) this.ordered = [...this.ordered, ...added].sort((a, b) => compareNaturally(a.agent, b.agent));
    for (const span of spans) {
      const [number, kind, from, durationMs] = span;
      const lane = this.lanes[number];
      lane?.spans.push(span);
      if (!lane || isQueue(kind)) continue;
      lane.from = Math.min(lane.from, from);
      lane.to = Math.max(lane.to, from + durationMs);
    }
    const isHosted = whole.state === "running" || whole.state === "paused";
    const current = (row: TaskRow): TaskRow => {
      if (row.status !== "running") return row;
      if (!isHosted) return { ...row, status: "stopped" };
      return { ...row, durationMs: row.durationMs + whole.now - (row.runningSince ?? whole.now) };
    };
    const shown = [...this.rows.values()].filter(({ status }) => status !== "dropped");
    return { ...whole, rows: shown.map(current), lanes: this.ordered };
  }
}

export function useBatch(id: string): { batch?: Batch; error?: string } {
  const [batch, setBatch] = useState<Batch>();
  const held = useRef<{ store?: Store; query?: URLSearchParams }>({}).current;
  const error = usePolling(async () => {
    const update = await request<Update>(`/${id}?${held.query ?? ""}`);
    const { cursor } = update;
    if (held.store?.epoch !== cursor.epoch) held.store = new Store(cursor.epoch);
    held.query = new URLSearchParams(Object.entries(cursor));
    setBatch(held.store.apply(update));
    return update.hasMore;
  });
  return { batch, error };
}
