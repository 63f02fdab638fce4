import type { Activity } from "../../orchestrator/events.ts";

const WAITS: Record<string, string> = {
  approval: "approval",
  "rate limit": "the provider's rate limit",
  retry: "a retry",
  budget: "room in the budget",
  paused: "`runtime resume`",
};

/** What a wait is for. Any other cause is a pool, and has the name of the setting that sizes it. */
export const waitedFor = ({ detail }: Activity): string => WAITS[detail] ?? `a slot in ${detail}`;
