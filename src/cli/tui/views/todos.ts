import type { Todo } from "../../../core/messages.ts";
import { fit, shownLine } from "../layout.ts";
import { bold, cyan, dim, green } from "../style.ts";

const LINE: Record<Todo["status"], (text: string) => string> = {
  completed: (text) => `${green("✓")} ${dim(text)}`,
  in_progress: (text) => `${cyan("▸")} ${bold(text)}`,
  pending: (text) => `${dim("○")} ${text}`,
};

/** A list that is too long shows the part around the first item that is not done. */
export function todoLines(todos: readonly Todo[], width: number, maxRows = todos.length): string[] {
  const lines = todos.map(({ content, status }) => fit(`  ${LINE[status](shownLine(content))}`, width));
  if (lines.length <= maxRows) return lines;
  const next = todos.findIndex(({ status }) => status !== "completed");
  const start = Math.max(0, Math.min(next - 1, lines.length - maxRows + 1));
  const done = todos.filter(({ status }) => status === "completed").length;
  return [...lines.slice(start, start + maxRows - 1), dim(`  … ${done} of ${todos.length} done (/todos)`)];
}
