import { setTimeout as sleep } from "node:timers/promises";
import type { FaultData } from "../core/fault.ts";
import type { RecordedReply } from "../journal/recording.ts";
import type { ModelClient } from "./client.ts";

const EXHAUSTED: FaultData = {
  code: "replay_exhausted",
  message: "The recording has no further reply for this agent.",
  remedy: "Replay with the prompts or task ids that were recorded, or leave out --replay to use a model.",
};

/** Gives recorded replies in order, each after as long as it took. */
export function replayClient(replies: readonly RecordedReply[]): ModelClient {
  let next = 0;
  return {
    async complete(_request, { signal, onDelta }) {
      const reply = replies[next++];
      if (!reply) return { ok: false, fault: EXHAUSTED };
      const { message, finish, tokens, durationMs } = reply;
      await sleep(durationMs, undefined, { signal }).catch(() => {});
      if (signal.aborted) return { ok: false, fault: { code: "cancelled", message: "Cancelled.", remedy: "" } };
      if (message.text) onDelta?.({ kind: "text", text: message.text });
      return { ok: true, message, finish, tokens };
    },
  };
}
