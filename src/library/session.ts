import { SessionClient } from "../client/session-client.ts";
import { ownSession } from "../client/stored.ts";
import { Fault } from "../core/fault.ts";
import type { Connection } from "../daemon/connection.ts";
import type { Order } from "../orchestrator/orders.ts";
import type { ClientContext } from "../settings/client-context.ts";
import type { Abortable, Listeners, Session, TurnResult } from "./api.ts";
import { Listening } from "./listening.ts";
import { badUsage, check } from "./options.ts";

/** The session takes over `connection`. `requireOpen` throws once the runtime is closed. */
export async function openSession(
  connection: Connection,
  context: ClientContext,
  options: Listeners & { id?: string },
  requireOpen: () => void,
): Promise<Session> {
  const listening = new Listening(connection, options);
  const stored = options.id === undefined ? undefined : await ownSession(options.id, context);
  // Opened with nobody to answer, the model gets no tool for asking questions: `onApproval` is not a person.
  const client = await SessionClient.open(connection, { context, id: stored, canAnswer: false });
  const { id } = client;
  if (options.onApproval) await connection.call("attach", { id, canAnswer: true });
  listening.notice(id, client.opened.notices);
  let running: Promise<unknown> | undefined;
  let closed: Promise<void> | undefined;

  async function turn(order: Order, turnOptions: Abortable = {}): Promise<TurnResult> {
    requireOpen();
    if (closed) throw badUsage(`Session ${id} is closed.`);
    if (order.kind === "prompt") check("prompt", order.text);
    check("turn options", turnOptions);
    turnOptions.signal?.throwIfAborted();
    if (running) throw new Fault("busy", `${id} is still working.`, { remedy: "Await its result, or steer it." });
    const submitted = client.submit(order);
    running = submitted;
    try {
      const { type: _, ...result } = await listening.during(id, submitted, turnOptions.signal);
      return structuredClone(result);
    } finally {
      running = undefined;
    }
  }

  async function close(): Promise<void> {
    if (running) await client.interrupt();
    await connection.close();
  }

  return {
    id,
    prompt: (text, turnOptions) => turn({ kind: "prompt", text }, turnOptions),
    resume: (turnOptions) => turn({ kind: "resume" }, turnOptions),
    async steer(text) {
      check("prompt", text);
      if (!running) throw new Fault("bad_usage", `${id} has no running turn to steer.`, { remedy: "Prompt it." });
      await client.steer(text);
    },
    close: () => (closed ??= close()),
  };
}
