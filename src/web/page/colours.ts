import type { Kind } from "../../stats/kinds.ts";

/** Work is in cool colours and waits are in warm ones. The values are in theme.css. */
const COLOURS: Record<Kind, string> = {
  model: "model",
  compaction: "compaction",
  tool: "tool",
  setup: "setup",
  check: "check",
  commit: "commit",
  delegation: "delegation",
  tasks: "queue",
  after: "queue",
  folder: "queue",
  worker: "queue",
  git: "slot",
  safeTools: "slot",
  unsafeTools: "pool",
  subagents: "slot",
  modelRequests: "slot",
  "rate limit": "provider",
  retry: "provider",
  budget: "slot",
  approval: "person",
  paused: "person",
};

/** The name of a CSS variable. */
export const colourOf = (kind: Kind): string => `--${COLOURS[kind]}`;
