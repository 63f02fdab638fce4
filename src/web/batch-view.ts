// A batch as the page shows it: a fold over the journal that reads each byte once, and keeps no transcript.
import { existsSync } from "node:fs";
import { Ledger, taskAgentOf } from "../batch/ledger.ts";
import { readResults } from "../batch/results-file.ts";
import { describeFault, faultData } from "../core/fault.ts";
import { oneLine, printable } from "../core/text.ts";
import { addUsage, NO_USAGE } from "../core/usage.ts";
import type { TaskResult } from "../journal/batch-records.ts";
import { journalFile, resultsPath } from "../journal/format.ts";
import { isSpending } from "../journal/history.ts";
import type { JournalRecord } from "../journal/records.ts";
import { scanJournal } from "../journal/scan.ts";
import { SpanReader } from "../stats/spans.ts";
import { TimeSheet } from "../stats/time-sheet.ts";
import type { Cursor, Lane, Span, TaskRow, Update } from "./api.ts";

const SPANS_PER_UPDATE = 20_000;
const MAX_NOTE_CHARS = 200;

/** A record's first byte in the journal, and the one after its last. */
export type Place = [start: number, end: number];

const NEW_ROW = { attempts: 0, steps: 0, usage: NO_USAGE, durationMs: 0, files: 0, note: "", version: 0 };

export class BatchView {
  readonly file: string;
  readonly ledger = new Ledger();
  /** By a task's agent: where its records, and those of its subagents, are. */
  readonly places = new Map<string, Place[]>();
  private readonly rows = new Map<string, TaskRow>();
  private readonly rowsByAgent = new Map<string, TaskRow>();
  private readonly lanes: Lane[] = [];
  private readonly laneNumbers = new Map<string, number>();
  private readonly spans: Span[] = [];
  private readonly sheet: TimeSheet;
  private readonly reader = new SpanReader((agent, kind, from, to) => {
    const lane = this.laneNumbers.get(agent);
    if (lane !== undefined) this.spans.push([lane, kind, from, to - from]);
  });
  private readonly position = { byte: 0, line: 0 };
  private reading?: Promise<void>;
  private version = 0;
  private usage = NO_USAGE;
  private run = { startedAt: 0, hasEnded: false, hasResults: false };
  private problem?: string;

  constructor(
    private readonly home: string,
    readonly id: string,
    readonly epoch: string,
  ) {
    this.file = journalFile(home, id);
    this.sheet = new TimeSheet(id);
  }

  /** Reads what has been appended. What comes before a damaged line is still shown. */
  catchUp(): Promise<void> {
    this.reading ??= this.read()
      .catch((error) => {
        this.problem = describeFault(faultData(error));
      })
      .finally(() => {
        this.reading = undefined;
      });
    return this.reading;
  }

  taskOf(agent: string): string | undefined {
    return this.rowsByAgent.get(taskAgentOf(agent))?.id;
  }

  /** `hosted` is how its host has it, if one runs it. */
  since(cursor: Omit<Cursor, "epoch">, hosted?: "running" | "paused"): Omit<Update, "doing" | "questions"> {
    const { epoch, version, usage, run } = this;
    const spans = this.spans.slice(cursor.spans, cursor.spans + SPANS_PER_UPDATE);
    const stats = this.sheet.stats();
    const now = Date.now();
    const state = run.hasEnded ? "ended" : (hosted ?? "interrupted");
    return {
      cursor: { epoch, version, lanes: this.lanes.length, spans: cursor.spans + spans.length },
      hasMore: cursor.spans + spans.length < this.spans.length,
      now,
      name: printable(this.ledger.started?.name ?? this.id),
      total: this.ledger.started?.total ?? 0,
      state,
      problem: this.problem && printable(this.problem),
      elapsedMs: state === hosted ? now - run.startedAt : stats.wallMs,
      usage,
      stats,
      rows: [...this.rows.values()].filter((row) => row.version > cursor.version),
      lanes: this.lanes.slice(cursor.lanes),
      spans,
    };
  }

  private async read(): Promise<void> {
    const { position } = this;
    const visit = (record: JournalRecord, end: number): void => {
      this.apply(record, [position.byte, end]);
      position.byte = end;
      position.line++;
    };
    await scanJournal(this.file, visit, { from: { ...position } });
    if (this.run.hasEnded && !this.run.hasResults) await this.addUnstarted();
  }

  private apply(record: JournalRecord, place: Place): void {
    this.ledger.apply(record);
    this.sheet.apply(record);
    if (isSpending(record)) this.usage = addUsage(this.usage, record.usage);
    if (record.type === "batch.started") {
      this.run = { startedAt: record.at, hasEnded: false, hasResults: false };
      this.problem = undefined;
      for (const row of this.rows.values()) if (row.status === "running") this.change(row, STOPPED);
    } else if (record.type === "batch.ended") {
      this.run.hasEnded = true;
      const { stoppedBy } = record.summary;
      this.problem = stoppedBy && `Stopped: ${describeFault(stoppedBy)}`;
    } else if (record.type === "task.started") {
      const row = this.addRow(record.id, { agent: record.agentId, status: "running" });
      this.rowsByAgent.set(record.agentId, row);
      this.places.set(record.agentId, []);
      this.addLane(record.agentId, row.id);
    } else if (record.type === "agent.started" && record.callId) this.addLane(record.agent, record.label);
    this.reader.apply(record);

    const agent = taskAgentOf(this.reader.subjectOf(record));
    const row = this.rowsByAgent.get(agent);
    if (!row) return;
    this.places.get(agent)?.push(place);
    this.change(row, changeFor(record, row));
  }

  /** Tasks that were skipped or left over have no records, only results. */
  private async addUnstarted(): Promise<void> {
    this.run.hasResults = true;
    const path = resultsPath(this.home, this.id);
    if (!existsSync(path)) return;
    const unseen = new Map(this.rows);
    for await (const result of readResults(path)) {
      const row = this.rows.get(result.id) ?? this.addRow(result.id, { status: result.status });
      unseen.delete(result.id);
      this.change(row, result.sessionId ? endOf(result) : { status: result.status, note: noteOf(result) });
    }
    for (const row of unseen.values()) this.change(row, { status: "dropped" });
  }

  private addRow(id: string, fields: Pick<TaskRow, "agent" | "status">): TaskRow {
    const row = { ...NEW_ROW, ...fields, id: printable(id) };
    this.rows.set(id, row);
    return row;
  }

  private addLane(agent: string, label: string): void {
    this.laneNumbers.set(agent, this.lanes.length);
    this.lanes.push({ agent, task: this.taskOf(agent) ?? "", label: printable(oneLine(label, 80)) });
  }

  private change(row: TaskRow, fields?: Partial<TaskRow>): void {
    Object.assign(row, fields, { version: ++this.version });
  }
}

const STOPPED = { status: "stopped", runningSince: undefined } as const;

function noteOf({ error, answer }: TaskResult): string {
  const text = error ?? (typeof answer === "string" ? answer : JSON.stringify(answer ?? undefined)) ?? "";
  return printable(oneLine(text, MAX_NOTE_CHARS));
}

function endOf(result: TaskResult): Partial<TaskRow> {
  const { status, attempts, usage, durationMs, changedFiles } = result;
  return { ...STOPPED, status, attempts, usage, durationMs, files: changedFiles.length, note: noteOf(result) };
}

function changeFor(record: JournalRecord, { usage, steps, attempts }: TaskRow): Partial<TaskRow> | undefined {
  if (isSpending(record))
    return { usage: addUsage(usage, record.usage), steps: steps + Number(record.type === "model.replied") };
  if (record.type === "task.admitted")
    return { status: "running", runningSince: record.at, note: "", attempts: attempts || 1 };
  if (record.type === "task.checked" && record.failure) return { attempts: attempts + 1 };
  return record.type === "task.ended" ? endOf(record.result) : undefined;
}
