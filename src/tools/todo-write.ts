import * as z from "zod";
import { Todo } from "../core/messages.ts";
import { progressOf } from "./todo-read.ts";
import { defineTool } from "./tool.ts";

export const todoWrite = defineTool({
  name: "TodoWrite",
  description:
    "Replace your todo list. Use it for work of three steps or more. Keep one item in_progress, and mark it " +
    "completed as soon as it is done and checked, never while its tests fail.",
  input: z.strictObject({ todos: z.array(Todo) }),
  access: () => ({ kind: "own" }),
  run: ({ todos }) => ({
    text: `Todo list saved: ${progressOf(todos)}.`,
    display: { summary: progressOf(todos) },
    effects: { todos },
  }),
});
