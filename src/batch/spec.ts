import * as z from "zod";
import { Task } from "./task.ts";

const count = z.int().min(1);

/** One run of a batch, as a client asks for it. Paths are absolute. */
export const BatchSpec = z.object({
  id: z.string().regex(/^b-[0-9a-f]+$/),
  name: z.string(),
  tasks: z.array(Task),
  /** As from --each: each id is the path of a file in its task's folder. */
  idsAreFiles: z.boolean().optional(),
  out: z.string().optional(),
  attempts: count,
  retryModel: z.string().optional(),
  isolation: z.enum(["worktree", "none"]).optional(),
  /** Ignored paths to link into each worktree, beside those of the setting. */
  share: z.array(z.string()),
  /** A JSON Schema for each answer. */
  schema: z.unknown().optional(),
  canary: count.optional(),
  keepsGoing: z.boolean(),
  waitsForApprovals: z.boolean(),
  replay: z.string().optional(),
  /** The URL of the Redis whose workers run the tasks. It may hold a password. */
  queue: z.string().optional(),
});
export type BatchSpec = z.infer<typeof BatchSpec>;
