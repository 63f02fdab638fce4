// One back-off for all workers on an endpoint. BullMQ's rate limit would hold back new jobs, but not running ones' requests.
import type { Redis } from "ioredis";
import { hashOf } from "../core/text.ts";
import type { Governor } from "../orchestrator/traffic/governor.ts";
import { NUDGES } from "./connection.ts";

const PAUSE = `
if redis.call("PTTL", KEYS[1]) >= tonumber(ARGV[1]) then return end
redis.call("SET", KEYS[1], "", "PX", ARGV[1])
redis.call("PUBLISH", "${NUDGES}", "")`;

/** Publishes the governor's pauses from now on. Gives the function that takes over those of other workers. */
export function sharePauses(redis: Redis, governor: Governor, baseUrl: string): () => Promise<void> {
  const key = `runtime:pause:${hashOf(baseUrl).slice(0, 16)}`;
  governor.onPause = (ms) => void redis.eval(PAUSE, 1, key, Math.ceil(ms)).catch(() => {});
  return async () => governor.pause(await redis.pttl(key));
}
