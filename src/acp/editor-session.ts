import type {
  AgentContext,
  AvailableCommand,
  RequestPermissionRequest,
  SessionUpdate,
  StopReason,
} from "@agentclientprotocol/sdk";
import { readMissed } from "../client/catch-up.ts";
import { type Ask, questionListener } from "../client/questions.ts";
import { orderFor, type SessionClient } from "../client/session-client.ts";
import { Work } from "../client/work.ts";
import { describeFault, Fault, faultData } from "../core/fault.ts";
import { stateFolder } from "../core/home.ts";
import { isWithin } from "../core/ids.ts";
import { undoneLines } from "../core/undone.ts";
import { stoppable } from "../core/waiting.ts";
import type { HostEvent } from "../orchestrator/events.ts";
import { ASK_USER } from "../tools/ask-user-question.ts";
import { aside, Conversation } from "./conversation.ts";
import { type Modes, modesWith } from "./modes.ts";
import { askPermission, askQuestions, type Choose } from "./permission.ts";
import { ToolCards } from "./tool-cards.ts";

const OWN_COMMANDS: AvailableCommand[] = [
  { name: "compact", description: "Summarise the conversation to free room", input: { hint: "what to keep" } },
  { name: "undo", description: "Put back the files that the last turn edited" },
];

/** One of our sessions, as one editor thread. */
export class EditorSession {
  private readonly work: Work;
  private readonly conversation: Conversation;
  private readonly cards: ToolCards;
  private readonly onQuestion: (event: HostEvent) => void;
  private cancellation = new AbortController();
  private promptCount = 0;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly client: SessionClient,
    private readonly editor: AgentContext,
    showsNotices: boolean,
  ) {
    this.work = new Work(client.id);
    this.conversation = new Conversation(this.work, client.opened.contextWindowTokens, showsNotices);
    this.cards = new ToolCards(this.work, client.context);
    // A question that cannot be put or answered would otherwise wait for ever.
    this.onQuestion = questionListener(client.connection, this.ask, (error) => {
      this.send(aside(describeFault(faultData(error))));
      void this.cancel();
    });
    client.connection.events.on("event", (event) => isWithin(event.agent, client.id) && this.hear(event));
  }

  /** Goes through what the journal held on opening. Unshown, it still tells us whose calls are whose. */
  readHistory(isShown: boolean): Promise<void> {
    return readMissed(stateFolder(this.client.context.env), this.client.opened, (record) => {
      const updates = this.updatesFor(record);
      if (isShown) this.send(updates);
    });
  }

  /** Tells the editor the session's commands and notices, and puts the questions that wait. */
  greet(): void {
    const theirs = this.client.opened.commands
      .filter(({ name }) => !OWN_COMMANDS.some((own) => own.name === name))
      .map(({ name, description, argumentHint: hint }) => ({ name, description, input: hint ? { hint } : undefined }));
    this.send([{ sessionUpdate: "available_commands_update", availableCommands: [...OWN_COMMANDS, ...theirs] }]);
    for (const event of this.client.openingEvents) this.hear(event);
  }

  /** Prompts take turns here rather than in the host, so that a cancel reaches those that wait too. */
  prompt(text: string, signal: AbortSignal): Promise<StopReason> {
    const cancelled = this.cancellation.signal;
    const turn = this.queue.then(() => (cancelled.aborted ? "cancelled" : this.carryOut(text)));
    this.promptCount++;
    this.queue = turn.catch(() => {}).then(() => this.promptCount--);
    // The protocol wants "cancelled" after a cancel, however the turn came to its end.
    return stoppable(turn, signal, () => void this.cancel()).then(
      (reason) => (cancelled.aborted ? "cancelled" : reason),
      (error) => (cancelled.aborted ? "cancelled" : Promise.reject(error)),
    );
  }

  /** Resolves once nothing runs. Never rejects: a host that has gone runs nothing. */
  async cancel(): Promise<void> {
    this.cancellation.abort();
    this.cancellation = new AbortController();
    await this.client.interrupt().catch(() => {});
  }

  /** For when the editor lets go of the session. Work that another client gave it goes on. */
  async leave(): Promise<void> {
    if (this.promptCount > 0) await this.cancel();
    await this.client.connection.call("detach", { id: this.client.id }).catch(() => {});
    await this.client.connection.close();
  }

  async setMode(mode: unknown): Promise<Modes> {
    const now = modesWith((await this.client.configure({ mode })).mode);
    this.send([
      { sessionUpdate: "current_mode_update", currentModeId: now.modes.currentModeId },
      { sessionUpdate: "config_option_update", configOptions: now.configOptions },
    ]);
    return now;
  }

  private async carryOut(text: string): Promise<StopReason> {
    const order = orderFor(text);
    // Not as an order, whose report would come as a warning outside the thread.
    if (order.kind === "undo") {
      this.send(aside(undoneLines(await this.client.undo()).join("  \n")));
      return "end_turn";
    }
    this.conversation.expectsOwnPrompt = order.kind === "prompt";
    const { status, error, errorCode } = await this.client.submit(order);
    this.conversation.expectsOwnPrompt = false;
    if (status === "done") return "end_turn";
    if (status === "interrupted") return "cancelled";
    if (errorCode === "step_limit") return "max_turn_requests";
    throw new Fault(errorCode ?? "internal", error ?? status, { remedy: "" });
  }

  private readonly ask: Ask = (question, cancellationSignal) => {
    const choose: Choose = async (options, shown) => {
      if (cancellationSignal.aborted) return "no";
      const request: RequestPermissionRequest = {
        sessionId: this.client.id,
        toolCall: { ...this.cards.asking(question), ...shown },
        options,
      };
      const { outcome } = await this.editor.request("session/request_permission", request, { cancellationSignal });
      if (outcome.outcome === "selected") return outcome.optionId;
      // This may overtake the editor's cancel, and a "no" would send the model on.
      if (!cancellationSignal.aborted) await this.cancel();
      return "no";
    };
    return question.tool === ASK_USER ? askQuestions(question, choose) : askPermission(question, choose);
  };

  private hear(event: HostEvent): void {
    this.send(this.updatesFor(event));
    this.onQuestion(event);
  }

  private updatesFor(event: HostEvent): SessionUpdate[] {
    const updates = [...this.conversation.updatesFor(event), ...this.cards.updatesFor(event)];
    this.work.apply(event);
    return updates;
  }

  /** The SDK writes in the order of the calls, so these come before the answer to any request under way. */
  private send(updates: readonly SessionUpdate[]): void {
    for (const update of updates) {
      this.editor.notify("session/update", { sessionId: this.client.id, update }).catch(() => {});
    }
  }
}
