// Where the time went: a fold over records, the same while a batch runs and from its journal later.
import { isWithin } from "../core/ids.ts";
import type { EventOf, JournalRecord } from "../journal/records.ts";
import { type Advice, advise } from "./advice.ts";
import { isQueue, type Kind } from "./kinds.ts";
import { SpanReader } from "./spans.ts";

const LOADS = ["cpu", "ownCpu", "mainThread", "workers"] as const;

export type Limits = EventOf<"load.sampled">["limits"];

export interface Part {
  kind: Kind;
  ms: number;
  share: number;
}

export interface Figures {
  wallMs: number;
  /** How many tasks had their turn. */
  tasks: number;
  /** Summed over all agents, largest first. The shares add up to 1. */
  time: Part[];
  /** For how much of the run some task was kept from starting, by cause. */
  queues: Part[];
  /** Averages over the run, from 0 to 1. Only batches are sampled. */
  load?: Record<(typeof LOADS)[number], number>;
  /** The latest in force. */
  limits?: Limits;
}

export type Stats = Figures & { advice: Advice };

class Run {
  from = Number.POSITIVE_INFINITY;
  to = 0;
  tasks = 0;
  readonly time = new Map<Kind, number>();
  readonly queues = new Map<Kind, number>();
  readonly load = { ms: 0, cpu: 0, ownCpu: 0, mainThread: 0, workers: 0 };
  limits?: Limits;
  private readonly queuedUntil = new Map<Kind, number>();

  add(kind: Kind, from: number, to: number): void {
    this.from = Math.min(this.from, from);
    this.to = Math.max(this.to, to);
    if (isQueue(kind)) {
      // Tasks leave the queue in order, so the time that any of them waited is counted once.
      const counted = this.queuedUntil.get(kind) ?? 0;
      this.queues.set(kind, (this.queues.get(kind) ?? 0) + Math.max(0, to - Math.max(from, counted)));
      this.queuedUntil.set(kind, Math.max(to, counted));
    } else if (kind !== "delegation") this.time.set(kind, (this.time.get(kind) ?? 0) + to - from);
  }

  sample({ durationMs, limits, ...load }: EventOf<"load.sampled">): void {
    this.limits = limits;
    this.load.ms += durationMs;
    for (const name of LOADS) this.load[name] += load[name] * durationMs;
  }
}

const partsOf = (times: Map<Kind, number>, wholeMs: number): Part[] =>
  [...times].map(([kind, ms]) => ({ kind, ms, share: ms / wholeMs })).sort((a, b) => b.ms - a.ms);

/** Covers a session, or the latest run of a batch in which `id`, or anything below it, did something. */
export class TimeSheet {
  private run = new Run();
  private shown = this.run;
  private readonly spans: SpanReader;

  constructor(id: string) {
    this.spans = new SpanReader((agent, kind, from, to) => {
      if (!isWithin(agent, id)) return;
      this.run.add(kind, from, to);
      this.shown = this.run;
    });
  }

  apply(record: JournalRecord): void {
    if (record.type === "batch.started") this.run = new Run();
    else if (record.type === "task.admitted") this.run.tasks++;
    else if (record.type === "load.sampled") this.run.sample(record);
    this.spans.apply(record);
  }

  stats(): Stats {
    const { from, to, tasks, time, queues, load, limits } = this.shown;
    const wallMs = Math.max(0, to - from);
    const totalMs = [...time.values()].reduce((sum, ms) => sum + ms, 0);
    const means = Object.fromEntries(LOADS.map((name) => [name, Math.min(1, load[name] / load.ms)]));
    const figures: Figures = {
      wallMs,
      tasks,
      time: partsOf(time, totalMs),
      queues: partsOf(queues, wallMs),
      load: load.ms ? (means as Figures["load"]) : undefined,
      limits,
    };
    return { ...figures, advice: advise(figures) };
  }
}
