import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { rootCertificates } from "node:tls";
import { Redis } from "ioredis";
import { Fault, rootCauseOf } from "../core/fault.ts";
import type { ClientContext } from "../settings/client-context.ts";
import { parseAddress } from "./address.ts";

/** BullMQ's name for the one queue. A Redis database holds one pool of workers. */
export const QUEUE_NAME = "runtime";
/** Says only that something has changed. Workers also look every second, so a lost message delays nothing for long. */
export const NUDGES = "runtime:nudges";
/** For what should reach Redis before a process leaves, but must not keep it. */
export const PARTING_MS = 5000;
const CONNECT_MS = 5000;

/** Node reads this variable once, as it starts, but a daemon must heed its client's. */
async function authoritiesOf({ env, project }: ClientContext): Promise<string[] | undefined> {
  const file = env.NODE_EXTRA_CA_CERTS;
  if (!file || file === process.env.NODE_EXTRA_CA_CERTS) return undefined;
  return [...rootCertificates, await readFile(resolve(project, file), "utf8").catch(() => "")];
}

/** Fails quickly at first. Once it has connected, it reconnects for ever, and commands wait for that. */
export async function connect(url: string, client: ClientContext, report: (text: string) => void): Promise<Redis> {
  const { options, shown } = parseAddress(url);
  const redis = new Redis({
    ...options,
    tls: options.tls && { ...options.tls, ca: await authoritiesOf(client) },
    maxRetriesPerRequest: null,
    retryStrategy: (tries) => Math.min(tries * 100, 2000),
  });
  redis.on("error", () => {});
  try {
    await once(redis, "ready", { signal: AbortSignal.timeout(CONNECT_MS) });
  } catch (error) {
    redis.disconnect();
    const isSilent = error instanceof Error && error.name === "AbortError";
    const why = isSilent ? `no answer within ${CONNECT_MS / 1000} s` : rootCauseOf(error).replace(/\.\s*$/, "");
    throw new Fault("bad_settings", `Cannot use the queue at ${shown}: ${why}.`, {
      remedy: /certificate/.test(why)
        ? "Name its certificate authority's file in NODE_EXTRA_CA_CERTS."
        : "Start Redis, or correct --queue: its address, its password, and rediss:// for TLS.",
    });
  }
  let isLost = false;
  redis.on("reconnecting", () => {
    if (!isLost) report(`Lost the queue at ${shown}. Waiting for it.`);
    isLost = true;
  });
  redis.on("ready", () => {
    if (isLost) report("The queue is back.");
    isLost = false;
  });
  return redis;
}

/** A second connection, for commands that block it. The first one reports the outages. */
export const another = (redis: Redis): Redis => redis.duplicate().on("error", () => {});

/** Waits for `work`, but not past `ms`, and not for its failure. */
export const atMost = (ms: number, work: Promise<unknown>): Promise<unknown> =>
  Promise.race([work.catch(() => {}), sleep(ms, undefined, { ref: false })]);
