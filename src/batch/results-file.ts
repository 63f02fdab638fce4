import { closeSync, createReadStream, openSync, readSync, renameSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Fault, messageOf } from "../core/fault.ts";
import { TaskResult } from "../journal/batch-records.ts";
import { formatFor, type ResultsFormat } from "./results-format.ts";

/**
 * A view of the journal, written anew by each run: results are appended as they come, then put in the tasks' order.
 * Only their positions stay in memory.
 */
export class ResultsFile {
  private readonly path: string;
  private readonly format: ResultsFormat;
  private readonly spans = new Map<string, readonly [offset: number, length: number]>();
  private readonly fd: number;
  private size = 0;

  /** The file that is there stays until `publish`. */
  constructor(path: string) {
    this.path = path;
    this.format = formatFor(path);
    this.fd = this.guarded(() => openSync(this.draft, "w+"));
    this.append(this.format.header);
  }

  private get draft(): string {
    return `${this.path}.partial`;
  }

  add(result: TaskResult): void {
    const offset = this.size;
    this.append(this.format.line(result));
    this.spans.set(result.id, [offset, this.size - offset]);
  }

  publish(): void {
    this.guarded(() => renameSync(this.draft, this.path));
  }

  sort(ids: readonly string[]): void {
    this.guarded(() => {
      const sorted = openSync(this.draft, "w");
      try {
        writeFileSync(sorted, this.format.header);
        for (const id of ids) {
          const [offset, length] = this.spans.get(id) ?? [0, 0];
          const line = Buffer.allocUnsafe(length);
          writeFileSync(sorted, line.subarray(0, readSync(this.fd, line, 0, length, offset)));
        }
      } finally {
        closeSync(sorted);
      }
    });
    this.publish();
  }

  close(): void {
    closeSync(this.fd);
  }

  private append(text: string): void {
    this.guarded(() => writeFileSync(this.fd, text));
    this.size += Buffer.byteLength(text);
  }

  private guarded<T>(write: () => T): T {
    try {
      return write();
    } catch (cause) {
      throw new Fault("results_unwritable", `Cannot write the results to ${this.path}: ${messageOf(cause)}.`, {
        cause,
        remedy: "The journal has every result so far. Make room or correct --out, then run the same command again.",
      });
    }
  }
}

/** The results in a JSONL file of ours. */
export async function* readResults(path: string): AsyncGenerator<TaskResult> {
  for await (const line of createInterface(createReadStream(path))) yield TaskResult.parse(JSON.parse(line));
}
