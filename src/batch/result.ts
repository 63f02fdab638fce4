import * as z from "zod";

export const TaskStatus = z.enum(["verified", "done", "failed", "skipped", "stopped"]);
export type TaskStatus = z.infer<typeof TaskStatus>;

export const isSuccess = (status: TaskStatus | undefined): boolean => status === "verified" || status === "done";

/** One line of the results file. */
export const TaskResult = z.object({
  id: z.string(),
  status: TaskStatus,
  /** Text, or with a schema the JSON value. Null when the agent gave none. */
  answer: z.unknown(),
  error: z.string().nullable(),
  attempts: z.number(),
  branch: z.string().nullable(),
  changedFiles: z.array(z.string()),
  changedTestFiles: z.array(z.string()).optional(),
  /** Only when that is certain: a command run in place can change files unseen. */
  changedNothing: z.literal(true).optional(),
  /** The calls that were refused. */
  denied: z.array(z.string()).optional(),
  /** A worktree that was not removed, because it holds something that no commit does. */
  keptWorktree: z.string().optional(),
  usage: z.object({
    inputTokens: z.number(),
    outputTokens: z.number(),
    cachedTokens: z.number(),
    costUsd: z.number().nullable(),
  }),
  durationMs: z.number(),
  /** The task's agent, for `runtime log`. Null when it never started. */
  sessionId: z.string().nullable(),
});
export type TaskResult = z.infer<typeof TaskResult>;

const TEST_FOLDER = /(^|\/)(tests?|specs?|__tests__|__snapshots__|testdata|e2e)\//i;
const TEST_NAME = /(^|[/._-])(tests?|spec|conftest)\.[^/]+$|(^|\/)test[_-][^/]+$|[a-z0-9](Tests?|Spec)\.\w+$/;

/** By the naming habits of the common test runners. */
export const isTestFile = (path: string): boolean => TEST_FOLDER.test(path) || TEST_NAME.test(path);
