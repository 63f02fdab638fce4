import { existsSync, truncateSync } from "node:fs";
import { EventEmitter } from "eventemitter3";
import { Fault } from "../core/fault.ts";
import type { Deferred } from "../core/waiting.ts";
import { FORMAT_VERSION, journalFile } from "../journal/format.ts";
import { History } from "../journal/history.ts";
import { Journal } from "../journal/journal.ts";
import type { Recording } from "../journal/recording.ts";
import type { EventOf, JournalEvent, JournalRecord } from "../journal/records.ts";
import type { ClientContext } from "../settings/client-context.ts";
import { loadSettings } from "../settings/load.ts";
import { type Claim, claim } from "../state/claims.ts";
import { askUserQuestion } from "../tools/ask-user-question.ts";
import type { CustomTool } from "../tools/custom-tool.ts";
import { Agent, type Placement } from "./agent.ts";
import type { HostEvent, LiveEvent } from "./events.ts";
import { maskKeys } from "./mask-keys.ts";
import { acquire, type Release } from "./pools.ts";
import type { Services } from "./services.ts";
import { Setup } from "./setup/setup.ts";
import { Setups } from "./setup/setups.ts";
import { Budget, type BudgetLimits } from "./traffic/budget.ts";

export interface CrewOptions {
  id: string;
  /** A session: it is served before batches, and its own agent runs on the main thread. */
  isInteractive: boolean;
  context: ClientContext;
  recording?: Recording;
  /** In-process tools, beside those that the settings name. */
  tools?: readonly CustomTool[];
  /** Whoever opens it can answer, so its own agent may ask them questions. */
  canAnswer?: boolean;
  /** Makes its budget, where that is shared with other processes. */
  makeBudget?(limits: BudgetLimits): Budget;
  /** Sees each stored record once it has been applied, and may `forget` the agents that are done with. */
  onStored?(record: JournalRecord, history: History): void;
}

const HOST_DIED = { code: "cancelled", message: "The host died during this request.", remedy: "" } as const;

/** The agents of one session or one batch. They have one owner, one journal, one budget and one client's settings. */
export class Crew {
  readonly id: string;
  readonly isInteractive: boolean;
  readonly events = new EventEmitter<{ event: [HostEvent] }>();
  readonly journal: Journal;
  readonly budget: Budget;
  /** Those that are open now. */
  readonly agents = new Map<string, Agent>();
  /** Whoever can answer a question. With nobody here, a call that needs approval is denied at once. */
  readonly answerers = new Set<unknown>();
  /** By the id of the crew, or of an agent: it and all below it send no request until this resolves. */
  readonly pauses = new Map<string, Deferred<void>>();
  readonly setups: Setups;
  private stopTracing?: () => Promise<void>;

  /** Claims the id and reads its journal, if it has one. Throws `busy` when a live process owns it. */
  static async open(services: Services, options: CrewOptions): Promise<Crew> {
    const { id, context, isInteractive, recording } = options;
    const added = { tools: options.canAnswer ? [askUserQuestion] : [], notices: [] };
    const setup = new Setup(
      loadSettings(context, services.home),
      services,
      isInteractive ? "ask" : "auto",
      recording,
      added,
    );
    const held = await claim(services.home, id, services.presence);
    if (!("release" in held)) {
      throw new Fault("busy", `${id} is in use by process ${held.pid}.`, {
        remedy: `Join it with \`runtime attach ${id}\`, or stop it with \`runtime cancel ${id}\`.`,
      });
    }
    try {
      const history = new History();
      const isNew = !(await restore(journalFile(services.home, id), history, options));
      const { OTEL_EXPORTER_OTLP_ENDPOINT: forAll, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: forTraces } = context.env;
      const telemetry = forAll || forTraces ? await import("./telemetry/crew-spans.ts") : undefined;
      const crew = new Crew(services, options, setup, history, held, isNew);
      crew.stopTracing = telemetry?.traceCrew(crew);
      return crew;
    } catch (error) {
      held.release();
      throw error;
    }
  }

  private constructor(
    readonly services: Services,
    { id, isInteractive, tools = [], makeBudget }: CrewOptions,
    setup: Setup,
    readonly history: History,
    private readonly claim: Claim,
    private isNew: boolean,
  ) {
    this.id = id;
    this.isInteractive = isInteractive;
    this.setups = new Setups(this, setup);
    this.journal = new Journal(journalFile(services.home, id));
    for (const [agent, usage] of history.inFlight)
      this.record(agent, { type: "model.failed", error: HOST_DIED, usage, durationMs: 0 });
    this.budget = makeBudget?.(setup.budgetLimits) ?? new Budget(setup.budgetLimits, history.spent);
    this.setups.addTools(tools);
  }

  get setup(): Setup {
    return this.setups.current;
  }

  get project(): string {
    return this.setup.loaded.context.project;
  }

  /** The one way that state changes: the event is journaled, folded into the history, and then told to clients. */
  record(agent: string, event: JournalEvent): void {
    if (this.isNew) {
      this.isNew = false;
      this.record(this.id, { type: "journal.opened", format: FORMAT_VERSION, project: this.project });
    }
    const { record, json } = maskKeys({ agent, at: Date.now(), ...event }, this.setup.loaded.secrets);
    this.journal.append(json);
    this.history.apply(record);
    this.events.emit("event", record);
  }

  tell(agent: string, event: LiveEvent): void {
    this.events.emit("event", { agent, ...event });
  }

  /** For whoever is attached now. It is not journaled, and no model sees it. */
  notify(text: string, agent = this.id): void {
    this.tell(agent, { type: "notice", text });
  }

  /** Opens an agent: where the history left it, or new as `started` describes. Close it when it is done. */
  agent(id: string, started: Omit<EventOf<"agent.started">, "type">, placement: Placement = {}): Agent {
    if (!this.history.agents.has(id)) this.record(id, { type: "agent.started", ...started });
    const state = this.history.agents.get(id);
    if (!state) throw new Error(`${id} was started but has no state.`);
    const agent = new Agent(this, state, placement);
    this.agents.set(id, agent);
    return agent;
  }

  slot(pool: "safeTools" | "unsafeTools", signal: AbortSignal, onWait: () => void): Promise<Release> {
    const shared = this.services.pools[pool].limitsFor(this.isInteractive);
    return acquire([this.setup.shares[pool], ...shared], signal, onWait);
  }

  /** Call once no turn is running. */
  async close(): Promise<void> {
    try {
      await this.setups.close(() => Promise.all([...this.agents.values()].map((agent) => agent.close())));
    } finally {
      await this.journal.close();
      this.claim.release();
      await this.stopTracing?.();
    }
  }
}

/** Folds a journal into `history`, and cuts off a last record that a crash left unfinished. False if it held nothing. */
async function restore(file: string, history: History, { onStored }: CrewOptions): Promise<boolean> {
  if (!existsSync(file)) return false;
  const { scanJournal } = await import("../journal/scan.ts");
  const length = await scanJournal(file, (record) => {
    history.apply(record);
    onStored?.(record, history);
  });
  truncateSync(file, length);
  return length > 0;
}
