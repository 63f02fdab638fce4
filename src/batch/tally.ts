// The figures of a run, kept as results come in, in memory that does not grow with their number.
import { denialLines } from "../core/denial-lines.ts";
import { addUsage, NO_USAGE } from "../core/usage.ts";
import type { Group, StoredSummary, TaskResult, TaskStatus } from "../journal/batch-records.ts";
import type { Stats } from "../stats/time-sheet.ts";
import { isSuccess } from "./result.ts";

const MAX_GROUPS = 100;
const MAX_EXAMPLES = 3;

class Groups {
  private readonly groups = new Map<string, Group>();

  add(name: string, id: string): void {
    const what = this.groups.has(name) || this.groups.size < MAX_GROUPS ? name : "Others";
    const group = this.groups.get(what) ?? { what, count: 0, ids: [] };
    this.groups.set(what, group);
    group.count++;
    if (group.ids.length < MAX_EXAMPLES && !group.ids.includes(id)) group.ids.push(id);
  }

  /** Largest first. */
  list(): Group[] {
    return [...this.groups.values()].sort((a, b) => b.count - a.count);
  }
}

/** `stats` says where the time went. It is a fold over the journal, and so is not stored in it. */
export type BatchSummary = StoredSummary & { stats?: Stats };

export class Tally {
  readonly counts: Record<TaskStatus, number> = { verified: 0, done: 0, failed: 0, skipped: 0, stopped: 0 };
  readonly failures = new Groups();
  readonly remarks = new Groups();
  readonly denials = new Groups();
  readonly notices = new Groups();
  earlier = 0;
  branches = 0;
  /** Over the tasks that ran to an end in this run. */
  readonly sample = { ran: 0, passed: 0, usage: NO_USAGE, durationMs: 0 };

  addEarlier(result: TaskResult): void {
    this.earlier++;
    this.count(result);
  }

  add(result: TaskResult, cause?: string): void {
    this.count(result);
    if (cause !== undefined) this.failures.add(cause, result.id);
    if (result.status === "stopped" || result.status === "skipped") return;
    this.sample.ran++;
    if (isSuccess(result.status)) this.sample.passed++;
    this.sample.usage = addUsage(this.sample.usage, result.usage);
    this.sample.durationMs += result.durationMs;
  }

  /** What `left` more tasks would take, `width` at a time, if they are like those that ran. */
  project(left: number, width: number): BatchSummary["canary"] {
    const { ran, passed, usage, durationMs } = this.sample;
    if (ran === 0) return undefined;
    const scaled = (amount: number): number => Math.round((amount * left) / ran);
    const projectedUsage = {
      inputTokens: scaled(usage.inputTokens),
      outputTokens: scaled(usage.outputTokens),
      cachedTokens: scaled(usage.cachedTokens),
      costUsd: usage.costUsd === null ? null : (usage.costUsd * left) / ran,
    };
    return { ran, passed, left, projectedUsage, projectedMs: Math.round((durationMs / ran) * Math.ceil(left / width)) };
  }

  private count({ id, status, branch, changedNothing, changedTestFiles, keptWorktree, denials }: TaskResult): void {
    this.counts[status]++;
    if (keptWorktree) this.remarks.add("kept a worktree, which holds what no commit does", id);
    for (const line of denialLines(denials ?? [])) this.denials.add(line, id);
    if (!isSuccess(status)) return;
    if (branch) this.branches++;
    if (changedNothing) this.remarks.add("changed nothing", id);
    if (changedTestFiles) this.remarks.add("changed test files", id);
  }
}
