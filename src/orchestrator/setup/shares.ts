import pLimit, { type LimitFunction } from "p-limit";
import type { Settings } from "../../settings/schema.ts";

const SHARED_LIMITS = ["safeTools", "unsafeTools", "modelRequests", "workers"] as const;

/** Where a client's settings ask for less of a shared limit than its host has. */
export type Shares = Partial<Record<(typeof SHARED_LIMITS)[number], LimitFunction>>;

/** A client can only narrow its share, and gets a notice where it asked for more. */
export function takeShares(
  asked: Settings["concurrency"],
  available: Settings["concurrency"],
): { shares: Shares; notices: string[] } {
  const shares: Shares = {};
  const notices: string[] = [];
  for (const name of SHARED_LIMITS) {
    const [own, all] = [asked[name], available[name]];
    if (own === "auto" || own === all) continue;
    if (all === "auto" || own < all) shares[name] = pLimit(own);
    else {
      notices.push(
        `concurrency.${name} is ${own} here, but the daemon has ${all} for everyone. To raise it: runtime config set concurrency.${name} ${own}`,
      );
    }
  }
  return { shares, notices };
}
