import { MAIN_AGENT } from "../agent/agent-types.ts";
import { describeFault, Fault, type FaultData, faultData } from "../core/fault.ts";
import { maskedText } from "../core/text.ts";
import type { Undone } from "../core/undone.ts";
import { NO_USAGE, type Usage, usageSince } from "../core/usage.ts";
import { type Deferred, deferred } from "../core/waiting.ts";
import type { TurnState } from "../journal/agent-state.ts";
import type { Outcome } from "../journal/records.ts";
import { noteSession, titleOf } from "../journal/session-index.ts";
import type { ClientContext } from "../settings/client-context.ts";
import { type Agent, INTERRUPTED } from "./agent.ts";
import type { Crew } from "./crew.ts";
import type { TurnResult } from "./events.ts";
import { Mailbox } from "./mailbox.ts";
import { carryOut, isTurn, type Order } from "./orders.ts";
import type { Resident } from "./resident.ts";

interface Work {
  order: Order;
  /** Its sender's. Without one, the settings in force are read again. */
  context?: ClientContext;
  sender?: unknown;
  result: Deferred<TurnResult>;
  /** The turn before its prompt. A hook may refuse the prompt, and then that is still the last. */
  earlier?: TurnState;
  /** For an order that has no turn to count its cost. */
  spentBefore?: Usage;
}

type Message =
  | { type: "submit"; work: Work }
  | { type: "steer"; text: string }
  | { type: "interrupt" }
  | { type: "withdraw"; sender: unknown }
  | { type: "stop"; reason: FaultData }
  | { type: "undo"; id: string; onUndone(undone: Undone): void }
  | { type: "settle"; work: Work; outcome: Outcome };

/** The actor that holds one conversation. Orders from any number of clients are carried out one at a time. */
export class Session implements Resident {
  private readonly mailbox = new Mailbox<Message>((message) => this.receive(message));
  private queue: Work[] = [];
  private current?: Work;
  /** Steering that no turn could take yet, oldest first. It is for the next turn, or else starts one. */
  private readonly held: string[] = [];
  /** Once it is being stopped, whatever it is given ends at once. */
  private stopReason?: FaultData;
  private readonly unsettled = new Set<Promise<TurnResult>>();

  constructor(
    readonly crew: Crew,
    /** From its first prompt. */
    private title: string | undefined,
    private readonly onIdle: () => void,
  ) {}

  get isBusy(): boolean {
    return this.unsettled.size > 0;
  }

  /** Whether its last turn could be resumed. */
  get isUnfinished(): boolean {
    const turn = this.crew.history.agents.get(this.crew.id)?.turn;
    return turn !== undefined && turn.outcome?.status !== "done";
  }

  async idle(): Promise<void> {
    while (this.isBusy) await Promise.all(this.unsettled);
  }

  /** Resolves when the order has been carried out, and never rejects. Resuming a running turn waits for it. */
  submit(order: Order, context?: ClientContext, sender?: unknown): Promise<TurnResult> {
    const { current } = this;
    if (order.kind === "resume" && current && isTurn(current.order)) return current.result.promise;
    const work = this.workFor(order, context, sender);
    void this.mailbox.post({ type: "submit", work });
    return work.result.promise;
  }

  /** For the session itself, a message that no turn is left to take becomes the next prompt. */
  async send(id: string, text: string): Promise<void> {
    if (id === this.crew.id) await this.mailbox.post({ type: "steer", text });
    else if (!this.crew.agents.get(id)?.steer(text)) throw notRunning(id);
  }

  async cancel(id: string): Promise<void> {
    if (id === this.crew.id) return this.interruptBy({ type: "interrupt" });
    const agent = this.crew.agents.get(id);
    if (!agent) throw notRunning(id);
    agent.interrupt();
  }

  /** Takes back a sender's orders, and interrupts the turn unless they were only waiting behind another's. */
  withdraw(sender: unknown): Promise<void> {
    return this.interruptBy({ type: "withdraw", sender });
  }

  /** Puts back the files that the last turn of the session, or of one of its subagents, changed. */
  undo(id: string): Promise<Undone> {
    return new Promise((onUndone, reject) => this.mailbox.post({ type: "undo", id, onUndone }).catch(reject));
  }

  async stop(reason: FaultData): Promise<void> {
    await this.mailbox.post({ type: "stop", reason });
    await this.idle();
  }

  /** Its own, from its first order on. */
  private get agent(): Agent | undefined {
    return this.crew.agents.get(this.crew.id);
  }

  private async interruptBy(message: Message): Promise<void> {
    await this.mailbox.post(message);
    if (this.agent?.isStopping) await this.current?.result.promise;
  }

  private workFor(order: Order, context?: ClientContext, sender?: unknown): Work {
    const result = deferred<TurnResult>();
    this.unsettled.add(result.promise);
    return { order, context, sender, result };
  }

  private async receive(message: Message): Promise<void> {
    const { agent } = this;
    switch (message.type) {
      case "submit":
        this.queue.push(message.work);
        break;
      case "steer":
        this.held.push(message.text);
        break;
      case "interrupt":
        agent?.interrupt();
        break;
      case "withdraw": {
        const own = this.queue.filter(({ sender }) => sender === message.sender);
        this.drop(own, INTERRUPTED);
        if (own.length > 0 && this.current?.sender !== message.sender) break;
        this.held.length = 0;
        agent?.interrupt();
        break;
      }
      case "stop":
        this.stopReason ??= message.reason;
        agent?.interrupt(message.reason);
        break;
      case "undo":
        if (this.current) throw stillWorking(this.crew.id);
        message.onUndone(await (await import("./undo.ts")).undoInSession(this.crew, message.id));
        break;
      case "settle":
        this.current = undefined;
        this.report(message.work, message.outcome, agent);
        break;
    }
    this.advance();
  }

  private advance(): void {
    const { held, stopReason } = this;
    while (!this.current && (this.queue.length > 0 || held.length > 0)) {
      const work = this.queue.shift() ?? this.workFor({ kind: "prompt", text: held.shift() ?? "" });
      if (stopReason) this.drop([work], stopReason);
      else this.start(work);
    }
    while (held[0] !== undefined && this.agent?.steer(held[0])) held.shift();
    if (!this.isBusy) this.onIdle();
  }

  private drop(queued: readonly Work[], error: FaultData): void {
    const dropped = new Set(queued);
    this.queue = this.queue.filter((work) => !dropped.has(work));
    for (const work of dropped) this.report(work, { status: "interrupted", answer: "", error });
  }

  private start(work: Work): void {
    const { crew } = this;
    const { order } = work;
    try {
      // Settings are read for every turn, so that nothing runs with fewer rules than the user has written by now.
      crew.setups.reload(work.context);
      crew.setup.model();
      if (order.kind !== "prompt" && this.title === undefined) throw nothingTo(order.kind);
    } catch (error) {
      this.report(work, { status: "failed", answer: "", error: faultData(error) });
      return;
    }
    const agent = this.agent ?? crew.agent(crew.id, { agentType: MAIN_AGENT.name, label: "", root: crew.project });
    if (order.kind === "prompt") {
      this.title ??= titleOf(maskedText(order.text, crew.setup.loaded.secrets));
      work.earlier = agent.state.turn;
    }
    if (isTurn(order)) this.note("unfinished");
    else work.spentBefore = agent.state.usage;
    this.current = work;
    // Not awaited: steering and interrupts must get through while it runs.
    void carryOut(order, agent).then((outcome) => this.mailbox.post({ type: "settle", work, outcome }));
  }

  private report(
    { order, result, earlier, spentBefore }: Work,
    { status, answer, error }: Outcome,
    agent?: Agent,
  ): void {
    const turn = !isTurn(order) || agent?.state.turn === earlier ? undefined : agent?.state.turn;
    if (agent && !agent.state.turn) this.title = undefined;
    if (agent && isTurn(order)) this.note(turn || !earlier ? status : (earlier.outcome?.status ?? "unfinished"));
    const event: TurnResult = {
      type: "result",
      status,
      answer,
      sessionId: this.crew.id,
      usage: turn?.usage ?? (agent && spentBefore ? usageSince(spentBefore, agent.state.usage) : NO_USAGE),
      ...(error && { error: describeFault(error), errorCode: error.code }),
      denials: turn?.denials ?? [],
    };
    this.crew.tell(this.crew.id, event);
    this.unsettled.delete(result.promise);
    result.resolve(event);
  }

  private note(status: string): void {
    const { id, services, project } = this.crew;
    noteSession(services.home, project, { id, title: this.title ?? "", status, updatedAt: Date.now() });
  }
}

export const notRunning = (id: string): Fault =>
  new Fault("not_found", `${id} is not running.`, { remedy: "`runtime status` lists the agents that are." });

export const stillWorking = (id: string): Fault =>
  new Fault("busy", `${id} is still working.`, { remedy: `Wait for it, or stop it with \`runtime cancel ${id}\`.` });

const nothingTo = (verb: string): Fault =>
  new Fault("bad_usage", `This session has nothing to ${verb} yet.`, { remedy: "Give it a prompt." });
