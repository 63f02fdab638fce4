// A batch's own records. They share its journal with those of its agents.
import * as z from "zod";
import { Denial, event, StoredFault, StoredUsage, timed } from "./record-parts.ts";

export const TaskStatus = z.enum(["verified", "done", "failed", "skipped", "stopped"]);
export type TaskStatus = z.infer<typeof TaskStatus>;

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
  denials: z.array(Denial).optional(),
  /** A worktree that was not removed, because it holds something that no commit does. */
  keptWorktree: z.string().optional(),
  usage: StoredUsage,
  durationMs: z.number(),
  /** The task's agent, for `runtime log`. Null when it never started. */
  sessionId: z.string().nullable(),
});
export type TaskResult = z.infer<typeof TaskResult>;

/** Tasks that have something in common, and the first few of their ids. */
const Group = z.object({ what: z.string(), count: z.number(), ids: z.array(z.string()) });
export type Group = z.infer<typeof Group>;

/** How one run of a batch ended. */
const StoredSummary = z.object({
  id: z.string(),
  total: z.number(),
  counts: z.record(TaskStatus, z.number()),
  /** How many of the successes are from earlier runs. */
  earlier: z.number(),
  branches: z.number(),
  failures: z.array(Group),
  /** What a reviewer should know: tasks that changed nothing, changed tests, or kept their worktree. */
  remarks: z.array(Group),
  denials: z.array(Group),
  /** What a session would have shown as it went, such as a hook that failed. */
  notices: z.array(Group),
  /** Of the whole batch, earlier runs included. */
  usage: StoredUsage,
  durationMs: z.number(),
  results: z.string(),
  /** Why it ended with tasks left. */
  stoppedBy: StoredFault.optional(),
  canary: z
    .object({
      ran: z.number(),
      passed: z.number(),
      left: z.number(),
      projectedUsage: StoredUsage,
      projectedMs: z.number(),
    })
    .optional(),
});
export type StoredSummary = z.infer<typeof StoredSummary>;

export const BATCH_EVENTS = [
  /** Once for each run. `label` names its branches. */
  event("batch.started", { name: z.string(), label: z.string(), total: z.number(), share: z.array(z.string()) }),
  /** A correction for every task that has not ended. */
  event("batch.steered", { text: z.string() }),
  event("batch.ended", { summary: StoredSummary }),
  /** A start from nothing, with a new agent. `round` counts them. With a `checkout`, it works in a worktree of that. */
  event("task.started", {
    id: z.string(),
    fingerprint: z.string(),
    round: z.number(),
    agentId: z.string(),
    cwd: z.string(),
    checkout: z.string().optional(),
    verify: z.string().optional(),
    setup: z.string().optional(),
    after: z.array(z.string()).optional(),
  }),
  /** Its turn has come, in this run. `waits` is what kept it from starting. */
  event("task.admitted", { id: z.string(), agentId: z.string(), waits: timed.waits }),
  /** It is about to be handed to a queue as `job`, to start from the commit `head`. */
  event("task.queued", { id: z.string(), job: z.string(), head: z.string() }),
  /** A worker has begun that job. The task's records from here on are the worker's, in its order. */
  event("task.taken", { id: z.string(), worker: z.string(), lease: z.number(), waits: timed.waits }),
  /** Its worktree is ready, at the commit `base`, and its setup command has succeeded. */
  event("task.prepared", { id: z.string(), base: z.string().optional(), ...timed }),
  /** Its agent has been given this many of the batch's corrections. */
  event("task.steered", { id: z.string(), count: z.number() }),
  /** The agent's work is staged, so whatever appears from now on is the check's. */
  event("task.checking", { id: z.string() }),
  /** `feedback` is what the agent is told. */
  event("task.checked", {
    id: z.string(),
    failure: z.object({ cause: z.string(), error: z.string(), feedback: z.string() }).optional(),
    /** The end of what a check that passed printed. */
    output: z.string().optional(),
    ...timed,
  }),
  /** A `stopped` task goes on in the next run. `cause` is the same for tasks that failed in the same way. */
  event("task.ended", {
    result: TaskResult,
    cause: z.string().optional(),
    commit: z.string().optional(),
    /** Of saving its work. */
    durationMs: z.number().optional(),
  }),
  /** Its branch could not be landed, so its next attempt starts from the integration branch. */
  event("task.set_aside", { id: z.string(), reason: z.string() }),
  /** A landing took its branch. `copy` is there if the branch, at `of`, was not merged but its change made again, `as`. */
  event("task.landed", { id: z.string(), copy: z.object({ of: z.string(), as: z.string() }).optional() }),
  /** Since the last sample, as shares: the machine's CPU, the part of the host and its commands, and its threads. */
  event("load.sampled", {
    durationMs: z.number(),
    cpu: z.number(),
    ownCpu: z.number(),
    mainThread: z.number(),
    workers: z.number(),
    limits: z.object({
      workers: z.number().optional(),
      tasks: z.number(),
      subagents: z.number(),
      safeTools: z.number().optional(),
      unsafeTools: z.number().optional(),
      modelRequests: z.number().optional(),
      hasRateLimits: z.boolean(),
    }),
  }),
] as const;
