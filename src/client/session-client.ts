import { stateFolder } from "../core/home.ts";
import type { Params } from "../daemon/commands.ts";
import type { Connection } from "../daemon/connection.ts";
import type { Result } from "../daemon/handlers.ts";
import type { Answer } from "../journal/records.ts";
import type { HostEvent, TurnResult } from "../orchestrator/events.ts";
import type { Order } from "../orchestrator/orders.ts";
import type { ClientContext } from "../settings/client-context.ts";

/** `/undo` and `/compact [focus]` are orders to the session, from whichever client they come. */
export function orderFor(text: string): Order {
  if (text.trim() === "/undo") return { kind: "undo" };
  const compact = /^\/compact(?:\s+(.*))?$/s.exec(text.trim());
  return compact ? { kind: "compact", focus: compact[1] ?? "" } : { kind: "prompt", text };
}

/** A session as every client drives it. Its events come from `connection.events`. */
export class SessionClient {
  /** With `joins`, prompts run with the settings and environment that the session already has. */
  static async open(connection: Connection, params: Params<"session.open">, joins = false): Promise<SessionClient> {
    return new SessionClient(connection, await connection.call("session.open", params), params, joins);
  }

  private constructor(
    readonly connection: Connection,
    /** How things stood when it was opened. */
    public opened: Result<"session.open">,
    private params: Params<"session.open">,
    private readonly joins: boolean,
  ) {}

  get id(): string {
    return this.opened.id;
  }

  /** The client's own folder, environment and flags. */
  get context(): ClientContext {
    return { ...this.params.context, project: this.opened.project };
  }

  /** Its notices, and the questions that waited on opening, as if they had just come. */
  get openingEvents(): HostEvent[] {
    const { id: agent, notices, questions } = this.opened;
    return [
      ...notices.map((text): HostEvent => ({ type: "notice", agent, text })),
      ...questions.map((question): HostEvent => ({ type: "approval.requested", at: Date.now(), ...question })),
    ];
  }

  /** Changes the settings for this client's prompts, such as the model or mode. On an error the old ones stay. */
  async configure(flags: Record<string, unknown>): Promise<Result<"session.configure">> {
    const context = { ...this.context, flags: { ...this.context.flags, ...flags } };
    // A client that joined changes only these, so that the rules which the session was started with stay.
    const info = await this.connection.call("session.configure", {
      id: this.id,
      ...(this.joins ? { flags } : { context }),
    });
    this.params = { ...this.params, context };
    return info;
  }

  /** Turns to another session of the project, or with no id to a new one. Work under way in this one goes on. */
  async switchTo(id?: string): Promise<void> {
    const earlierId = this.id;
    this.opened = await this.connection.call("session.open", { ...this.params, context: this.context, id });
    if (this.id !== earlierId) await this.connection.call("detach", { id: earlierId });
  }

  undo(): Promise<Result<"undo">> {
    return this.connection.call("undo", { id: this.id, context: this.context });
  }

  /** Those that `rewind` counts. */
  async prompts(): Promise<string[]> {
    return (await import("../journal/fork.ts")).promptsOf(stateFolder(this.context.env), this.id);
  }

  /** Turns to a fork that stands just before a prompt, counted from 1, and returns that prompt. */
  async rewind(number: number): Promise<string> {
    const fork = await (await import("../journal/fork.ts")).forkSession(stateFolder(this.context.env), this.id, number);
    await this.switchTo(fork.id);
    return fork.prompt;
  }

  /** Orders are carried out one at a time, in the order sent. */
  submit(order: Order): Promise<TurnResult> {
    return this.connection.call("session.submit", {
      id: this.id,
      order,
      context: this.joins ? undefined : this.context,
    });
  }

  prompt(text: string): Promise<TurnResult> {
    return this.submit(orderFor(text));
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

  /** For a client that is leaving: interrupts, and takes back its orders that still wait. */
  withdraw(): Promise<void> {
    return this.connection.call("session.withdraw", { id: this.id });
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
