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

export const clock = (ms: number): string => {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  const twoDigits = (value: number): string => String(value % 60).padStart(2, "0");
  return minutes < 60 ? `${minutes}m${twoDigits(seconds)}s` : `${Math.floor(minutes / 60)}h${twoDigits(minutes)}m`;
};
