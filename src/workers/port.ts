// An AgentHost across threads. The loop makes one call at a time, so an answer needs no id.
import type { MessagePort } from "node:worker_threads";
import type { AgentHost, Briefing } from "../agent/host.ts";
import type { Attempt } from "../model/client.ts";

export interface Job {
  briefing: Briefing;
  port: MessagePort;
}

type Call = "admit" | "admitSummary" | "act" | "ask";
/** An attempt rides with the call that follows it, which saves a message at every step. */
type FromWorker = { call: Call; attempt?: Attempt } | { call: "hello"; threadId: number };
type ToWorker = { answer: unknown } | "cancel";

/** The main thread's end. */
export function serveHost(port: MessagePort, host: AgentHost, onThread: (threadId: number) => void): void {
  port.on("message", (message: FromWorker) => {
    if (message.call === "hello") return onThread(message.threadId);
    if (message.attempt) host.settle(message.attempt);
    void host[message.call]().then((answer) => port.postMessage({ answer } satisfies ToWorker));
  });
}

export const sendCancel = (port: MessagePort): void => port.postMessage("cancel" satisfies ToWorker);

/** The worker's end. */
export function remoteHost(port: MessagePort, threadId: number, onCancel: () => void): AgentHost {
  let attempt: Attempt | undefined;
  let deliver: (answer: unknown) => void;
  port.on("message", (message: ToWorker) => (message === "cancel" ? onCancel() : deliver(message.answer)));
  port.postMessage({ call: "hello", threadId } satisfies FromWorker);
  const send =
    <T>(call: Call) =>
    (): Promise<T> =>
      new Promise((resolve) => {
        deliver = resolve as typeof deliver;
        port.postMessage({ call, attempt } satisfies FromWorker);
        attempt = undefined;
      });
  return {
    admit: send("admit"),
    admitSummary: send("admitSummary"),
    act: send("act"),
    ask: send("ask"),
    settle(outcome) {
      attempt = outcome;
    },
  };
}
