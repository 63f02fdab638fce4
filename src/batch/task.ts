import * as z from "zod";
import { hashOf } from "../core/text.ts";

/** A task as the file gives it, checked and with its templates filled. Plain data: it crosses sockets. */
export const Task = z.object({
  id: z.string(),
  prompt: z.string(),
  /** A real, absolute path. */
  cwd: z.string(),
  verify: z.string().optional(),
  setup: z.string().optional(),
  after: z.array(z.string()).optional(),
  model: z.string().optional(),
});
export type Task = z.infer<typeof Task>;

/** Differs whenever the task's own fields or its check do. */
export const fingerprintOf = ({ prompt, cwd, verify, setup, after, model }: Task, schema?: unknown): string =>
  hashOf(JSON.stringify([prompt, cwd, verify, setup, after?.toSorted(), model, schema])).slice(0, 16);

/** A name that is safe in a path and a branch, and distinct for each text even where file names ignore case. */
export function slugOf(text: string): string {
  if (/^[a-z0-9][a-z0-9_-]{0,47}$/.test(text)) return text;
  const readable = text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(-40)
    .replace(/^-|-$/g, "");
  // A plain id has no "+", so it never meets one of these.
  return `${readable || "task"}+${hashOf(text).slice(0, 10)}`;
}

/** The tasks, each later than all that it names in `after`. Those on or behind a cycle are left out. */
export function inDependencyOrder<T extends Pick<Task, "id" | "after">>(tasks: readonly T[]): T[] {
  const waiting = new Map(tasks.map((task) => [task, task.after?.length ?? 0]));
  const dependents = dependentsOf(tasks);
  const ordered = tasks.filter((task) => !task.after?.length);
  for (const task of ordered) {
    for (const next of dependents.get(task.id) ?? []) {
      const left = (waiting.get(next) ?? 0) - 1;
      waiting.set(next, left);
      if (left === 0) ordered.push(next);
    }
  }
  return ordered;
}

/** Id → the tasks that name it in `after`. */
export function dependentsOf<T extends Pick<Task, "after">>(tasks: readonly T[]): Map<string, T[]> {
  const dependents = new Map<string, T[]>();
  for (const task of tasks) {
    for (const id of task.after ?? []) {
      if (!dependents.get(id)?.push(task)) dependents.set(id, [task]);
    }
  }
  return dependents;
}
