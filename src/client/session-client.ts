import type { Params } from "../daemon/commands.ts";
import type { Connection } from "../daemon/connection.ts";
import type { Result } from "../daemon/handlers.ts";
import type { Answer } from "../journal/records.ts";
import type { TurnResult } from "../orchestrator/events.ts";
import type { Order } from "../orchestrator/session.ts";
import type { ClientContext } from "../settings/client-context.ts";

/** A session as every client drives it. Its events come from `connection.events`. */
export class SessionClient {
  /** With `joins`, prompts run with the settings and environment that the session already has. */
  static async open(connection: Connection, params: Params<"session.open">, joins = false): Promise<SessionClient> {
    return new SessionClient(
      connection,
      await connection.call("session.open", params),
      joins ? undefined : params.context,
    );
  }

  readonly id: string;

  private constructor(
    readonly connection: Connection,
    /** How things stood when it was opened. */
    readonly opened: Result<"session.open">,
    public context: ClientContext | undefined,
  ) {
    this.id = opened.id;
  }

  /** Orders are carried out one at a time, in the order sent. */
  submit(order: Order): Promise<TurnResult> {
    return this.connection.call("session.submit", { id: this.id, order, context: this.context });
  }

  prompt(text: string): Promise<TurnResult> {
    return this.submit({ kind: "prompt", text });
  }

  /** Finishes an interrupted turn, or waits for the running one. */
  resume(): Promise<TurnResult> {
    return this.submit({ kind: "resume" });
  }

  steer(text: string): Promise<void> {
    return this.connection.call("send", { id: this.id, text });
  }

  interrupt(): Promise<void> {
    return this.connection.call("cancel", { id: this.id });
  }

  /** Resolves once the session has no work left, whoever gave it. */
  idle(): Promise<void> {
    return this.connection.call("idle", { id: this.id });
  }

  /** False when the question no longer waits. */
  async answer(questionId: string, answer: Answer): Promise<boolean> {
    return (await this.connection.call("approvals.answer", { id: questionId, answer })).answered > 0;
  }

  /** From now on, calls that need approval are denied unless another client can answer. */
  stopAnswering(): Promise<void> {
    return this.connection.call("stop-answering", { id: this.id });
  }
}
