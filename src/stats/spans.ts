import type { JournalRecord } from "../journal/records.ts";
import { isWait, type Kind, kindOf } from "./kinds.ts";

export type OnSpan = (agent: string, kind: Kind, from: number, to: number) => void;

function workOf(record: JournalRecord): Kind | undefined {
  switch (record.type) {
    case "model.replied":
      return "model";
    case "model.failed":
      return record.error.code === "model_rate_limited" ? "rate limit" : "model";
    case "chain.compacted":
      return "compaction";
    case "tool.ended":
      return record.tool === "Task" ? "delegation" : "tool";
    case "task.prepared":
      return "setup";
    case "task.checked":
      return "check";
    case "task.ended":
      return "commit";
    case "time.spent":
      return kindOf(record);
    default:
      return undefined;
  }
}

/** Lays waits end to end, up to the start of the work. */
export function* waitsBefore(
  begun: number,
  waits: Record<string, number> = {},
): Generator<[Kind, from: number, ms: number]> {
  let from = Object.values(waits).reduce((at, ms) => at - ms, begun);
  for (const [cause, ms] of Object.entries(waits)) {
    if (ms > 0 && isWait(cause)) yield [cause, from, ms];
    from += ms;
  }
}

/** Turns records into stretches of time: who did or waited for what, from when to when. */
export class SpanReader {
  /** By task id. */
  private readonly agents = new Map<string, string>();

  constructor(private readonly onSpan: OnSpan) {}

  /** The agent that a record is about: a task's own records are written in its batch's name. */
  subjectOf(record: JournalRecord): string {
    if (!record.type.startsWith("task.")) return record.agent;
    const taskId = record.type === "task.ended" ? record.result.id : "id" in record ? record.id : "";
    return this.agents.get(taskId) ?? record.agent;
  }

  apply(record: JournalRecord): void {
    if (record.type === "task.started" || record.type === "task.admitted") this.agents.set(record.id, record.agentId);
    if (record.type === "load.sampled") return;
    const durationMs = ("durationMs" in record && record.durationMs) || 0;
    const waits = "waits" in record && record.waits;
    if (!durationMs && !waits) return;
    const agent = this.subjectOf(record);
    const begun = record.at - durationMs;
    if (waits) for (const [cause, from, ms] of waitsBefore(begun, waits)) this.onSpan(agent, cause, from, from + ms);
    const kind = workOf(record);
    if (kind && durationMs > 0) this.onSpan(agent, kind, begun, record.at);
  }
}
