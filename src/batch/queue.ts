import { dependentsOf, type Task } from "./task.ts";

/** A first-in, first-out list whose cost for each item does not grow with its length. */
class Line<T> {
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
export class TaskQueue {
  private readonly ready = new Line<Task>();
  /** Tasks that were kept waiting for a folder, which go before those that have not yet had their turn. */
  private readonly unblocked = new Line<Task>();
  /** Id → how many of the tasks that it comes after have yet to succeed. */
  private readonly waiting = new Map<string, number>();
  private readonly dependents: Map<string, Task[]>;
  private readonly busyFolders = new Map<string, Line<Task>>();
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
        this.busyFolders.set(folder, new Line());
        return task;
      }
      line.push(task);
    }
    return undefined;
  }

  /** Call it once for each task taken. Gives the tasks that can now never start. */
  settle(task: Task, hasSucceeded: boolean): Task[] {
    const folder = this.folderOf(task);
    if (folder !== undefined) {
      const next = this.busyFolders.get(folder)?.shift();
      if (next) this.unblocked.push(next);
      else this.busyFolders.delete(folder);
    }
    if (!hasSucceeded) return this.dropDependents(task);
    for (const next of this.dependents.get(task.id) ?? []) {
      const count = this.waiting.get(next.id);
      if (count === undefined) continue;
      this.waiting.set(next.id, count - 1);
      if (count === 1) this.ready.push(next);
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
