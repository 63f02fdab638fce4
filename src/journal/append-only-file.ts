import { closeSync, fdatasync, fstatSync, fsync, ftruncateSync, openSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import type { Adapter } from "lowdb";
import { ensureStateFolder } from "../state/folders.ts";

const syncData = promisify(fdatasync);

/** All that lowdb holds of a journal: the lines not yet written. */
export interface Tail {
  lines: string[];
}

/** A lowdb adapter that appends. The stock ones rewrite the whole file at each write, and never sync. */
export class AppendOnlyFile implements Adapter<Tail> {
  private fd?: number;
  private size = 0;
  private isTorn = false;
  private isListed = false;

  constructor(readonly path: string) {}

  async read(): Promise<Tail> {
    return { lines: [] };
  }

  /** Appends and empties the tail. On failure the tail is kept, and the next write replaces what landed of it. */
  async write(tail: Tail): Promise<void> {
    if (tail.lines.length === 0) return;
    const fd = this.open();
    const bytes = Buffer.from(tail.lines.join(""));
    if (this.isTorn) ftruncateSync(fd, this.size);
    this.isTorn = true;
    // An append to the page cache takes microseconds, less than a trip to the thread pool.
    writeFileSync(fd, bytes);
    this.isTorn = false;
    this.size += bytes.length;
    tail.lines.length = 0;
  }

  async sync(): Promise<void> {
    await syncData(this.open());
    if (this.isListed) return;
    // A new file survives a power cut only once its folder's entry does.
    const folder = openSync(dirname(this.path), "r");
    await promisify(fsync)(folder).finally(() => closeSync(folder));
    this.isListed = true;
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }

  private open(): number {
    if (this.fd === undefined) {
      ensureStateFolder(dirname(this.path));
      this.fd = openSync(this.path, "a", 0o600);
      this.size = fstatSync(this.fd).size;
    }
    return this.fd;
  }
}
