// An AgentHost across threads. All agents of a thread share one port, and each makes one call at a time.
import type { MessagePort } from "node:worker_threads";
import type { Admission, AgentHost, Briefing, Position } from "../agent/host.ts";
import type { Attempt, ModelRequest } from "../model/client.ts";

export interface Job {
  id: number;
  briefing: Briefing;
}

/** A thread's first word to the main thread. */
export interface Hello {
  threadId: number;
  port: MessagePort;
}

/** Two messages make a step: an attempt rides with the call after it, and an admission with the position before it. */
interface Call {
  job: number;
  method: "admit" | "admitSummary" | "act" | "ask";
  attempt?: Attempt;
}

interface Answer {
  job: number;
  position?: Position;
  admission?: Admission;
  request?: ModelRequest;
}

type ToWorker = Answer | { job: number; cancel: true };

/** Sends what one turn of the event loop has to say as one message, since most of a message's cost is fixed. */
function outbox<Item>(port: MessagePort): (item: Item) => void {
  const items: Item[] = [];
  const flush = (): void => port.postMessage(items.splice(0));
  return (item) => void (items.push(item) === 1 && setImmediate(flush));
}

export interface Served {
  host: AgentHost;
  /** Called before the job's first call is served. */
  onStart?(threadId: number, cancel: () => void): void;
}

/** The main thread's end. Calls of jobs that are no longer in `jobs` are dropped: their thread has died. */
export function serveHosts({ port, threadId }: Hello, jobs: ReadonlyMap<number, Served>): void {
  const send = outbox<ToWorker>(port);
  port.on("message", (calls: Call[]) => {
    for (const call of calls) {
      const served = jobs.get(call.job);
      served?.onStart?.(threadId, () => send({ job: call.job, cancel: true }));
      if (!served) continue;
      served.onStart = undefined;
      void answer(served.host, call, () => jobs.has(call.job)).then(send);
    }
  });
  // A thread that has work keeps the process alive by itself.
  port.unref();
}

async function answer(host: AgentHost, { job, method, attempt }: Call, isWanted: () => boolean): Promise<Answer> {
  if (attempt) host.settle(attempt);
  if (method === "admit") return { job, admission: await host.admit() };
  if (method === "admitSummary") return { job, request: await host.admitSummary() };
  const position = await host[method]();
  if (position !== "model" || !isWanted()) return { job, position };
  const admission = await host.admit();
  return { job, position: admission ? position : "end", admission };
}

/** The worker's end. */
export class RemoteHosts {
  private readonly send: (call: Call) => void;
  private readonly listeners = new Map<number, (message: ToWorker) => void>();

  constructor(port: MessagePort) {
    this.send = outbox(port);
    port.on("message", (messages: ToWorker[]) => {
      for (const message of messages) this.listeners.get(message.job)?.(message);
    });
  }

  open(job: number, onCancel: () => void): AgentHost {
    let attempt: Attempt | undefined;
    let admission: Admission | undefined;
    let deliver: (answer: Answer) => void;
    this.listeners.set(job, (message) => ("cancel" in message ? onCancel() : deliver(message)));
    const call = (method: Call["method"]): Promise<Answer> =>
      new Promise((resolve) => {
        deliver = resolve;
        this.send({ job, method, attempt });
        attempt = undefined;
      });
    const positionOf = (answer: Answer): Position => {
      admission = answer.admission;
      return answer.position ?? "end";
    };
    return {
      admit: async () => admission ?? (await call("admit")).admission,
      admitSummary: async () => (await call("admitSummary")).request,
      act: () => call("act").then(positionOf),
      ask: () => call("ask").then(positionOf),
      settle(outcome) {
        attempt = outcome;
      },
    };
  }

  close(job: number): void {
    this.listeners.delete(job);
  }
}
