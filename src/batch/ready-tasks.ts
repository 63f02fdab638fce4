import { dependentsOf, type Task } from "./task.ts";

/** A first-in, first-out list whose cost for each item does not grow with its length. */
class Fifo<T> {
  private items: T[] = [];
  private reversed: T[] = [];

  push(item: T): void {
    this.items.push(item);
  }

  shift(): T | undefined {
    if (this.reversed.length === 0) [this.reversed, this.items] = [this.items.reverse(), []];
    return this.reversed.pop();
  }
}

/** Decides which task may start next. It runs nothing, so any way of running tasks can use it. */
export class ReadyTasks {
  private readonly ready = new Fifo<Task>();
  /** Tasks that were kept waiting for a folder, which go before those that have not yet had their turn. */
  private readonly unblocked = new Fifo<Task>();
  /** Id → how many of the tasks that it comes after have yet to succeed. */
  private readonly waiting = new Map<string, number>();
  private readonly dependents: Map<string, Task[]>;
  private readonly busyFolders = new Map<string, Fifo<Task>>();
  private readonly openedAt = Date.now();
  /** Id → until when something other than the want of a slot kept it back. */
  private readonly heldUntil = new Map<string, { after?: number; folder?: number }>();
  private readonly folderOf: (task: Task) => string | undefined;

  /** `tasks` are those left to do. `folderOf` names a folder that a task must have to itself. */
  constructor(tasks: readonly Task[], folderOf: (task: Task) => string | undefined) {
    const left = new Set(tasks.map(({ id }) => id));
    this.dependents = dependentsOf(tasks);
    this.folderOf = folderOf;
    for (const task of tasks) {
      const count = task.after?.filter((id) => left.has(id)).length ?? 0;
      if (count > 0) this.waiting.set(task.id, count);
      else this.ready.push(task);
    }
  }

  take(): Task | undefined {
    const unblocked = this.unblocked.shift();
    if (unblocked) return unblocked;
    for (let task = this.ready.shift(); task; task = this.ready.shift()) {
      const folder = this.folderOf(task);
      if (folder === undefined) return task;
      const line = this.busyFolders.get(folder);
      if (!line) {
        this.busyFolders.set(folder, new Fifo());
        return task;
      }
      line.push(task);
    }
    return undefined;
  }

  /** How long a task has waited, by cause. Call it once, as the task starts or is given up. */
  waitsOf({ id }: Task): Record<string, number> {
    const now = Date.now();
    const { after = this.waiting.has(id) ? now : this.openedAt, folder = after } = this.heldUntil.get(id) ?? {};
    this.heldUntil.delete(id);
    const waits = { after: after - this.openedAt, folder: folder - after, tasks: now - folder };
    return Object.fromEntries(Object.entries(waits).filter(([, ms]) => ms > 0));
  }

  /** Call it once for each task taken. Gives the tasks that can now never start. */
  settle(task: Task, hasSucceeded: boolean): Task[] {
    const folder = this.folderOf(task);
    if (folder !== undefined) {
      const next = this.busyFolders.get(folder)?.shift();
      if (next) {
        this.unblocked.push(next);
        this.heldUntil.set(next.id, { ...this.heldUntil.get(next.id), folder: Date.now() });
      } else this.busyFolders.delete(folder);
    }
    if (!hasSucceeded) return this.dropDependents(task);
    for (const next of this.dependents.get(task.id) ?? []) {
      const count = this.waiting.get(next.id);
      if (count === undefined) continue;
      this.waiting.set(next.id, count - 1);
      if (count > 1) continue;
      this.ready.push(next);
      this.heldUntil.set(next.id, { after: Date.now() });
    }
    return [];
  }

  private dropDependents(task: Task): Task[] {
    const dropped = [task];
    for (const { id } of dropped) {
      for (const next of this.dependents.get(id) ?? []) if (this.waiting.delete(next.id)) dropped.push(next);
    }
    return dropped.slice(1);
  }
}
