// What time is spent on. The terminal and the web page both use these words.

const WORK = {
  model: "model",
  compaction: "compaction",
  tool: "tools",
  setup: "worktrees and setup",
  check: "checks",
  commit: "commits",
  delegation: "subagents at work",
};

/** By the cause that records give. */
export const WAITS = {
  tasks: "a task slot",
  after: "earlier tasks",
  folder: "a shared folder",
  worker: "a queue worker",
  git: "git",
  safeTools: "safeTools",
  unsafeTools: "unsafeTools",
  subagents: "a subagent slot",
  modelRequests: "modelRequests",
  "rate limit": "the rate limit",
  retry: "retries",
  budget: "the budget",
  approval: "approval",
  paused: "a pause to end",
};

export type Kind = keyof typeof WORK | keyof typeof WAITS;

export const isWait = (kind: string): kind is keyof typeof WAITS => Object.hasOwn(WAITS, kind);

/** The waits of a task that has not started. */
export const isQueue = (kind: Kind): boolean => ["tasks", "after", "folder", "worker"].includes(kind);

export const labelOf = (kind: Kind): string => (isWait(kind) ? `waiting for ${WAITS[kind]}` : WORK[kind]);

export const percent = (share: number): string => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

/** For an activity, or the record of one. */
export function kindOf({ kind, detail = "" }: { kind: string; detail?: string }): Kind | undefined {
  if (kind === "wait") return isWait(detail) ? detail : undefined;
  if (kind === "subagents") return "delegation";
  return Object.hasOwn(WORK, kind) ? (kind as Kind) : undefined;
}
