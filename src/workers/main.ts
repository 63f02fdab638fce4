// What a worker thread runs: many agent loops at once, with a model client each and no tools.
import { MessageChannel, parentPort, threadId } from "node:worker_threads";
import { runLoop } from "../agent/loop.ts";
import { type FaultData, faultData } from "../core/fault.ts";
import type { Prompt } from "../model/client.ts";
import { type Hello, type Job, RemoteHosts } from "./port.ts";
import { HEARTBEAT_MS, type Heartbeat } from "./watchdog.ts";

const { port1, port2: port } = new MessageChannel();
const hosts = new RemoteHosts(port1);
parentPort?.postMessage({ threadId, port } satisfies Hello, [port]);
setInterval(() => parentPort?.postMessage({ aliveThreadId: threadId } satisfies Heartbeat), HEARTBEAT_MS).unref();

const MAX_PROMPTS = 64;
/** Each job brings a copy of its prompt. Agents share one, and with it what the model client has made of it. */
const prompts = new Map<string, Prompt>();

function shared(prompt: Prompt): Prompt {
  const known = prompts.get(prompt.hash);
  if (known) return known;
  if (prompts.size === MAX_PROMPTS) prompts.clear();
  prompts.set(prompt.hash, prompt);
  return prompt;
}

/** An error is returned as data, so a rejection in the pool always means that the thread died. */
export default async function runJob(job: Job | undefined): Promise<FaultData | undefined> {
  if (!job) return undefined;
  const { id, briefing } = job;
  const cancellation = new AbortController();
  const host = hosts.open(id, () => cancellation.abort());
  briefing.prompt = shared(briefing.prompt);
  return runLoop(host, briefing, cancellation.signal)
    .then(() => undefined, faultData)
    .finally(() => hosts.close(id));
}
