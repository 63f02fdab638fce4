// What the server tells the page. Every text in it has been made printable.
import type { Entry } from "../client/transcript.ts";
import type { Usage } from "../core/usage.ts";
import type { TaskStatus } from "../journal/batch-records.ts";
import type { Kind } from "../stats/kinds.ts";
import type { Stats } from "../stats/time-sheet.ts";

export interface BatchListing {
  id: string;
  title: string;
}

export interface TaskRow {
  id: string;
  /** Of its latest start. Absent if it never started. */
  agent?: string;
  /** `dropped` tasks have left the batch's file. */
  status: TaskStatus | "running" | "dropped";
  attempts: number;
  steps: number;
  usage: Usage;
  /** Up to `runningSince`, if it runs. */
  durationMs: number;
  runningSince?: number;
  files: number;
  /** The start of its error or its answer. */
  note: string;
  /** Grows whenever the row or its transcript changes. */
  version: number;
}

export interface Lane {
  agent: string;
  task: string;
  label: string;
}

export type Span = [lane: number, kind: Kind, from: number, durationMs: number];

export interface Doing {
  kind: Kind;
  since: number;
  text: string;
  /** Those that led up to it, which the journal does not yet hold. */
  waits?: Record<string, number>;
}

export interface Question {
  id: string;
  tool: string;
  preview: string;
  reason: string;
  rules: string[];
  tasks: string[];
}

/** How much the page has had. Lanes and spans only grow. */
export interface Cursor {
  /** Differs when the journal is another file, as after `runtime prune`, and the page must start over. */
  epoch: string;
  version: number;
  lanes: number;
  spans: number;
}

/** The batch as a whole, and what has changed since a cursor. */
export interface Update {
  cursor: Cursor;
  hasMore: boolean;
  now: number;
  name: string;
  total: number;
  state: "running" | "paused" | "ended" | "interrupted";
  problem?: string;
  /** Of the latest run that did any work. */
  elapsedMs: number;
  usage: Usage;
  stats: Stats;
  rows: TaskRow[];
  lanes: Lane[];
  spans: Span[];
  /** By agent. */
  doing: Record<string, Doing>;
  questions: Question[];
}

export interface TranscriptPage {
  entries: Entry[];
  next: number;
  hasMore: boolean;
}

export interface Diff {
  /** Absent while no commit holds the work. */
  branch?: string;
  patch: string;
}
