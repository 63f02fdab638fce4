import { setMaxListeners } from "node:events";
import { type Ask, questionListener } from "../client/questions.ts";
import { stoppable } from "../core/waiting.ts";
import type { Connection } from "../daemon/connection.ts";
import type { Listeners, RuntimeEvent } from "./api.ts";
import { publicEvents } from "./events.ts";
import { check } from "./options.ts";

/** Calls a program's listeners for one session or batch, and keeps what they do from harming the host. */
export class Listening {
  private failure?: { error: unknown };
  private stop?: () => void;

  constructor(
    private readonly connection: Connection,
    private readonly listeners: Listeners,
  ) {
    const { onEvent, onApproval } = listeners;
    if (onEvent) connection.events.on("event", (event) => this.tell(publicEvents(event)));
    if (!onApproval) return;
    const ask: Ask = async ({ agent, tool, input, preview, reason, rules }, signal) => {
      const request = await copied({ agent, tool, input, preview, reason, rules });
      const approval = await onApproval({ ...request, signal });
      check("answer from onApproval", approval);
      return approval.decision === "no" ? { decision: "no", reason: approval.reason } : { decision: approval.decision };
    };
    connection.events.on("event", questionListener(connection, ask, this.fail));
  }

  notice(agent: string, texts: readonly string[]): void {
    this.tell(texts.map((text) => ({ type: "notice", agent, text })));
  }

  /** Waits for the work of `id`, which the signal or a listener's error cancels. That error is then thrown. */
  async during<T>(id: string, work: Promise<T>, signal = new AbortController().signal): Promise<T> {
    // It fails only when the work has already ended.
    const stop = (): void => void this.connection.call("cancel", { id }).catch(() => {});
    // One signal may serve any number of calls, and Node would print a warning past ten.
    setMaxListeners(0, signal);
    this.stop = stop;
    if (this.failure) stop();
    try {
      const result = await stoppable(work, signal, stop);
      if (this.failure) throw this.failure.error;
      return result;
    } finally {
      this.stop = this.failure = undefined;
    }
  }

  private tell(events: readonly RuntimeEvent[]): void {
    const { onEvent } = this.listeners;
    if (onEvent) for (const event of events) copied(event).then(onEvent).catch(this.fail);
  }

  private readonly fail = (error: unknown): void => {
    this.failure ??= { error };
    this.stop?.();
  };
}

/** The host's own objects are its history and the calls yet to run. Awaiting the copy also gets us off its stack. */
const copied = async <T>(value: T): Promise<T> => structuredClone(value);
