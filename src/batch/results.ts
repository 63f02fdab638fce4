import { dirname } from "node:path";
import type { TaskResult } from "../journal/batch-records.ts";
import { journalFile, resultsPath } from "../journal/format.ts";
import { ensureStateFolder } from "../state/folders.ts";
import type { Entry } from "./ledger.ts";
import { ResultsFile } from "./results-file.ts";
import type { BatchSpec } from "./spec.ts";
import { Tally } from "./tally.ts";

/** Where each result of a run goes: the files, the tally, and the tasks that come after it. */
export class Results {
  readonly tally = new Tally();
  /** The file to name to the user. */
  readonly path: string;
  private readonly files: ResultsFile[];
  private readonly ids = new Set<string>();
  /** Only of the tasks that another comes after. */
  private readonly answers: Map<string, unknown>;

  constructor(
    private readonly home: string,
    private readonly spec: BatchSpec,
  ) {
    const own = resultsPath(home, spec.id);
    ensureStateFolder(dirname(own));
    this.path = spec.out ?? own;
    this.files = [...new Set([this.path, own])].map((path) => new ResultsFile(path));
    this.answers = new Map(spec.tasks.flatMap(({ after = [] }) => after.map((id) => [id, null])));
  }

  /** Starts the files with the results of `finished`, which only the journal holds. */
  async open(finished: readonly Entry[]): Promise<void> {
    const agents = new Set(finished.map(({ started }) => started.agentId));
    if (agents.size > 0) {
      const { scanJournal } = await import("../journal/scan.ts");
      await scanJournal(
        journalFile(this.home, this.spec.id),
        (record) => {
          if (record.type !== "task.ended" || record.result.status === "stopped") return;
          if (!agents.has(record.result.sessionId ?? "")) return;
          this.tally.addEarlier(record.result);
          this.write(record.result);
        },
        { agents: (id) => id === this.spec.id },
      );
    }
    for (const file of this.files) file.publish();
  }

  add(result: TaskResult, cause?: string): void {
    this.tally.add(result, cause);
    this.write(result);
  }

  has(id: string): boolean {
    return this.ids.has(id);
  }

  answerOf(id: string): unknown {
    return this.answers.get(id);
  }

  sort(): void {
    const ids = this.spec.tasks.map(({ id }) => id);
    for (const file of this.files) file.sort(ids);
  }

  close(): void {
    for (const file of this.files) file.close();
  }

  private write(result: TaskResult): void {
    this.ids.add(result.id);
    if (this.answers.has(result.id)) this.answers.set(result.id, result.answer);
    for (const file of this.files) file.add(result);
  }
}
