import * as z from "zod";
import type { Todo } from "../core/messages.ts";
import { defineTool } from "./tool.ts";

export const progressOf = (todos: readonly Todo[]): string =>
  `${todos.filter(({ status }) => status === "completed").length} of ${todos.length} completed`;

export const todoRead = defineTool({
  name: "TodoRead",
  description: "Show your todo list.",
  input: z.object({}),
  access: () => ({ kind: "own" }),
  run: (_input, { caller: { todos } }) => ({
    text: todos.map(({ content, status }) => `[${status}] ${content}`).join("\n") || "The todo list is empty.",
    display: { summary: progressOf(todos) },
  }),
});
