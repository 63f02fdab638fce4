// A task that is with the queue, as the submitter knows it. Its journal gives the same knowledge to a later run.
import { type Entry, taskAgentOf } from "../../batch/ledger.ts";
import type { TaskRules } from "../../batch/task-run.ts";
import { Fault } from "../../core/fault.ts";
import { deferred } from "../../core/waiting.ts";
import { journalFile } from "../../journal/format.ts";
import { scanJournal } from "../../journal/scan.ts";
import { lineOf, recordLine, travels } from "../lines.ts";
import type { Ending, Line, Report } from "../messages.ts";

/** How a job ended: with a worker's last report, with a report that makes no sense, or with none. */
type Fate = { letter: string; ending: Ending; run: string } | { fault: Fault } | "gone";

export class Ticket {
  /** Its latest job, and the batch's commit when that was sent. Empty until it has had one. */
  job = "";
  head = "";
  /** Whether Redis should have the job by now. */
  isSent = false;
  fate = deferred<Fate>();
  isOver = false;
  isWithdrawn = false;
  /** The start of its job that counts, and how many of that one's lines the journal has. */
  lease?: number;
  private heard = 0;
  /** When this run began to wait for a worker. */
  private issuedAt?: number;
  doing = "";
  /** The commit that a stopped worker left. */
  unfinished?: string;
  /** Its transcript, kept only where a worker may go on from it. */
  lines: Line[] = [];

  constructor(
    private readonly rules: TaskRules,
    readonly taskId: string,
  ) {}

  /** The tickets that earlier runs left for these tasks. */
  static async recall(rules: TaskRules, entries: readonly Entry[]): Promise<Ticket[]> {
    const { services, id } = rules.crew;
    const byAgent = new Map(entries.map(({ started }) => [started.agentId, new Ticket(rules, started.id)]));
    if (byAgent.size === 0) return [];
    const latest = new Map<string, string>();
    await scanJournal(
      journalFile(services.home, id),
      (record) => {
        if (record.type === "task.started") latest.set(record.id, record.agentId);
        const taskId = record.type === "task.ended" ? record.result.id : "id" in record ? record.id : "";
        const agentId = record.agent === id ? (latest.get(taskId) ?? "") : taskAgentOf(record.agent);
        byAgent.get(agentId)?.recall(lineOf(record, agentId));
      },
      { agents: (agent) => agent === id || byAgent.has(taskAgentOf(agent)) },
    );
    return [...byAgent.values()];
  }

  get entry(): Entry {
    return this.rules.ledger.entries.get(this.taskId) as Entry;
  }

  /** Journals a new job in place of any other. */
  issue(id: string, head: string): void {
    this.note({ type: "task.queued", id: this.taskId, job: id, head });
    Object.assign(this, { isSent: false, isOver: false, fate: deferred(), issuedAt: Date.now() });
  }

  settle(fate: Fate): void {
    this.isOver = true;
    this.fate.resolve(fate);
  }

  /** Journals what is new in a report. True when it was the job's last, and so its letter is still needed. */
  take(letter: string, report: Report, keepsLines: boolean): boolean {
    if (this.isOver || report.lease < (this.lease ?? 0)) return false;
    const isNew = report.lease !== this.lease;
    // Redis has lost reports, or the transcript that the worker went on from is no longer the task's.
    if (report.from > (isNew ? 0 : this.heard) || (isNew && report.goesOn && !this.unfinished)) {
      this.settle("gone");
      return false;
    }
    const stray = report.lines.find((line) => !travels(line) || !hasSoundBase(line));
    if (stray) {
      const message = `The worker ${report.worker} sent a record that is not its to send: ${stray.event.type}.`;
      this.settle({ fault: new Fault("queue_failed", message, { remedy: "Check that worker." }) });
      return false;
    }
    // One that ends before it begins, as when the batch has halted, leaves the task where it was.
    if (isNew && (report.lines.length > 0 || !report.ending)) this.begin(report);
    for (const line of report.lines.slice(this.heard - report.from)) {
      // Work that goes on starts from its own unfinished commit, but is still measured from its first base.
      if (line.event.type === "task.prepared") line.event.base = this.entry.base ?? line.event.base;
      recordLine(this.rules.crew, line, this.entry.started);
      if (keepsLines) this.lines.push(line);
      this.heard++;
    }
    this.doing = `${report.doing} (${report.worker})`;
    if (report.ending) this.settle({ letter, ending: report.ending, run: report.run });
    return report.ending !== undefined;
  }

  private begin({ goesOn, worker, lease, heldMs }: Report): void {
    const { crew, ledger } = this.rules;
    const { started, progress } = this.entry;
    if (!goesOn && this.job && (progress?.isPrepared || crew.history.agents.has(started.agentId))) {
      // A new agent, since the old one's transcript stays, and with it what it spent. The round and so the branch stay too.
      const again = { ...started, at: Date.now(), agentId: `${crew.id}.${ledger.agentCount + 1}` };
      crew.record(crew.id, again);
      this.note({ type: "task.queued", id: this.taskId, job: this.job, head: this.head });
      this.lines = [];
    }
    const waits =
      this.issuedAt === undefined ? undefined : { worker: Math.max(0, Date.now() - heldMs - this.issuedAt) };
    this.issuedAt = undefined;
    this.note({ type: "task.taken", id: this.taskId, worker, lease, waits });
  }

  private note(event: Line["event"]): void {
    this.rules.crew.record(this.rules.crew.id, event);
    this.recall({ below: null, at: 0, event });
  }

  private recall(line: Line): void {
    const { event } = line;
    if (event.type === "task.queued") {
      Object.assign(this, { job: event.job, head: event.head, isSent: true, lease: undefined, heard: 0 });
    } else if (event.type === "task.taken")
      Object.assign(this, { lease: event.lease, heard: 0, unfinished: undefined });
    else if (event.type === "task.ended") this.unfinished = event.commit ?? this.unfinished;
    else if (travels(line)) {
      this.lines.push(line);
      this.heard++;
    }
  }
}

/** It is handed to git later. */
const hasSoundBase = ({ event }: Line): boolean =>
  event.type !== "task.prepared" || /^[0-9a-f]{40,64}$/.test(event.base ?? "");
