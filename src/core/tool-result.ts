import * as z from "zod";
import { Image, Todo } from "./messages.ts";

/** The one shape in which every tool answers. */
export const ToolResult = z.object({
  /** What the model reads. */
  text: z.string(),
  isError: z.boolean().optional(),
  images: z.array(Image).optional(),
  /** What people see: a few words on the outcome, and a unified diff for a changed file. */
  display: z.object({ summary: z.string().optional(), diff: z.string().optional() }).optional(),
  /** Changes to the agent's own state. They are journaled with the result, so they survive a restart. */
  effects: z
    .object({
      seen: z.object({ path: z.string(), hash: z.string() }).optional(),
      cwd: z.string().optional(),
      todos: z.array(Todo).optional(),
    })
    .optional(),
});
export type ToolResult = z.infer<typeof ToolResult>;

/** A change to a file, recorded before it is made: enough to tell after a crash whether it landed, and to undo it. */
export const FileChange = z.object({
  /** The real path, links resolved. */
  path: z.string(),
  /** Null when the file did not exist. */
  beforeHash: z.string().nullable(),
  afterHash: z.string(),
  /** Replacing `length` bytes at `offset` of the new content with `base64` gives the old content. */
  reverse: z.object({ offset: z.number(), length: z.number(), base64: z.string() }).optional(),
});
export type FileChange = z.infer<typeof FileChange>;

export const failure = (text: string): ToolResult => ({ text, isError: true });
