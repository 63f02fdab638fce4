// Where each task of a batch stands: a fold over its journal, the same live, on resuming, and for landing.
import type { StoredSummary, TaskStatus } from "../journal/batch-records.ts";
import type { Denial, EventOf, JournalRecord } from "../journal/records.ts";

const MAX_DENIALS = 20;

export type CheckFailure = NonNullable<EventOf<"task.checked">["failure"]>;

/** What a task needs in order to go on. It is dropped when the task ends. */
export interface Progress {
  isPrepared: boolean;
  /** It was handed to a queue, so its worktree is a worker's. */
  isQueued?: boolean;
  isChecking: boolean;
  failedChecks: number;
  /** The check of the agent's latest answer, once it has run. */
  verdict?: "passed" | CheckFailure;
  corrections: number;
  readonly writtenFiles: Set<string>;
  /** A call may have changed files that `writtenFiles` lacks. */
  hasActedUnseen: boolean;
  readonly denials: Denial[];
  /** Over its earlier runs. */
  durationMs: number;
}

/** A task's latest start. */
export interface Entry {
  readonly started: EventOf<"task.started">;
  progress?: Progress;
  status?: TaskStatus;
  base?: string;
  commit?: string;
  branch?: string;
  /** Why it could not be landed. */
  setAside?: string;
  landed?: EventOf<"task.landed">;
  /** Whether this or an earlier start was set aside, and so it builds on what has landed. */
  followsLanded: boolean;
}

/** The commit that a landing made in place of merging a task's branch, unless the branch has since moved on to `tip`. */
export const copyOf = ({ landed }: Entry, tip: string | undefined): string | undefined =>
  tip === undefined || tip === landed?.copy?.of ? landed?.copy?.as : undefined;

/** `b-1f.7` for that agent and for all below it. */
export const taskAgentOf = (agentId: string): string => agentId.split(".", 2).join(".");

export class Ledger {
  readonly entries = new Map<string, Entry>();
  readonly corrections: string[] = [];
  /** The repositories that tasks have had worktrees of. */
  readonly checkouts = new Set<string>();
  /** Those that hold what no commit does. */
  readonly keptWorktrees = new Set<string>();
  /** Of the latest run. */
  started?: EventOf<"batch.started">;
  summary?: StoredSummary;
  agentCount = 0;
  private readonly progressByAgent = new Map<string, Progress>();

  /** `forget` is told of each agent that will never run again. */
  apply(record: JournalRecord, forget?: (agentId: string) => void): void {
    switch (record.type) {
      case "batch.started":
        this.started = record;
        this.summary = undefined;
        return;
      case "batch.ended":
        this.summary = record.summary;
        return;
      case "batch.steered":
        this.corrections.push(record.text);
        return;
      case "task.started":
        this.start(record, forget);
        return;
      case "task.ended":
        this.end(record, forget);
        return;
      case "task.queued":
      case "task.prepared":
      case "task.steered":
      case "task.checking":
      case "task.checked":
      case "task.landed":
      case "task.set_aside": {
        const entry = this.entries.get(record.id);
        if (entry) advance(entry, record);
        return;
      }
      case "turn.started":
      case "tool.started":
      case "tool.ended":
        this.observe(record);
    }
  }

  private start(started: EventOf<"task.started">, forget?: (agentId: string) => void): void {
    const earlier = this.entries.get(started.id);
    if (earlier) this.close(earlier, forget);
    const progress: Progress = {
      isPrepared: false,
      isChecking: false,
      failedChecks: 0,
      corrections: 0,
      writtenFiles: new Set(),
      hasActedUnseen: false,
      denials: [],
      durationMs: 0,
    };
    this.entries.set(started.id, { started, progress, followsLanded: earlier?.followsLanded ?? false });
    this.progressByAgent.set(started.agentId, progress);
    if (started.checkout) this.checkouts.add(started.checkout);
    this.agentCount++;
  }

  private end({ result, commit }: EventOf<"task.ended">, forget?: (agentId: string) => void): void {
    const entry = this.entries.get(result.id);
    if (!entry?.progress) return;
    entry.status = result.status;
    entry.progress.durationMs = result.durationMs;
    if (result.status === "stopped") return;
    entry.commit = commit;
    entry.branch = result.branch ?? undefined;
    if (result.keptWorktree) this.keptWorktrees.add(result.keptWorktree);
    this.close(entry, forget);
  }

  private close(entry: Entry, forget?: (agentId: string) => void): void {
    entry.progress = undefined;
    this.progressByAgent.delete(entry.started.agentId);
    forget?.(entry.started.agentId);
  }

  private observe(record: JournalRecord): void {
    const progress = this.progressByAgent.get(
      record.type === "turn.started" ? record.agent : taskAgentOf(record.agent),
    );
    if (!progress) return;
    if (record.type === "turn.started") Object.assign(progress, { verdict: undefined, isChecking: false });
    else if (record.type === "tool.started") {
      if (record.change) progress.writtenFiles.add(record.change.path);
      else progress.hasActedUnseen = true;
    } else if (record.type === "tool.ended" && record.denial && progress.denials.length < MAX_DENIALS) {
      progress.denials.push(record.denial);
    }
  }
}

function advance(entry: Entry, record: JournalRecord): void {
  const { progress } = entry;
  if (record.type === "task.set_aside") Object.assign(entry, { setAside: record.reason, followsLanded: true });
  if (record.type === "task.landed") Object.assign(entry, { setAside: undefined, landed: record });
  if (!progress) return;
  if (record.type === "task.prepared") {
    progress.isPrepared = true;
    entry.base = record.base;
  } else if (record.type === "task.queued") progress.isQueued = true;
  else if (record.type === "task.steered") progress.corrections = record.count;
  else if (record.type === "task.checking") progress.isChecking = true;
  else if (record.type === "task.checked") {
    progress.verdict = record.failure ?? "passed";
    if (record.failure) progress.failedChecks++;
  }
}
