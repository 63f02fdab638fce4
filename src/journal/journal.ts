import { Low } from "lowdb";
import { Fault, messageOf } from "../core/fault.ts";
import { AppendOnlyFile, type Tail } from "./append-only-file.ts";

/** The one writer of a journal file. */
export class Journal {
  private readonly file: AppendOnlyFile;
  private readonly db: Low<Tail>;
  private isWriteScheduled = false;
  private isClosed = false;
  private lastSync: Promise<void> = Promise.resolve();
  private nextWrite?: Promise<void>;
  private nextSync?: Promise<void>;

  constructor(path: string) {
    this.file = new AppendOnlyFile(path);
    this.db = new Low(this.file, { lines: [] });
  }

  /** Queues one record, written within this turn of the event loop. Only `written` and `synced` report a failure. */
  append(json: string): void {
    if (this.isClosed) throw new Error(`${this.file.path} is closed, and may have another owner.`);
    this.db.data.lines.push(`${json}\n`);
    if (this.isWriteScheduled) return;
    this.isWriteScheduled = true;
    setImmediate(() => {
      this.isWriteScheduled = false;
      this.flush();
    });
  }

  /** Resolves when everything appended would survive the death of this process. All who ask at once share a write. */
  written(): Promise<void> {
    this.nextWrite ??= Promise.resolve().then(() => {
      this.nextWrite = undefined;
      return this.db.write().catch(this.unwritable);
    });
    return this.nextWrite;
  }

  /** Writes at once. Only `written` and `synced` report a failure. */
  flush(): void {
    this.db.write().catch(() => {});
  }

  /** Resolves when everything appended would survive a power cut. All who ask during one sync share the next. */
  synced(): Promise<void> {
    if (!this.nextSync) {
      const sync = this.lastSync.then(async () => {
        this.nextSync = undefined;
        await this.written();
        await this.file.sync().catch(this.unwritable);
      });
      this.nextSync = sync;
      this.lastSync = sync.catch(() => {});
    }
    return this.nextSync;
  }

  /** What cannot be written by now is dropped, as in a crash. */
  async close(): Promise<void> {
    this.isClosed = true;
    await this.lastSync;
    await this.db.write().catch(() => {});
    this.db.data.lines.length = 0;
    this.file.close();
  }

  private readonly unwritable = (cause: unknown): never => {
    throw new Fault("journal_unwritable", `Cannot write the journal ${this.file.path}: ${messageOf(cause)}.`, {
      cause,
      remedy: "Nothing runs unrecorded. Free some disk space, then resume.",
    });
  };
}
