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
import { type LoadedSettings, loadSettings } from "../settings/load.ts";
import { type Claim, claim } from "../state/claims.ts";
import { askUserQuestion } from "../tools/ask-user-question.ts";
import type { CustomTool } from "../tools/custom-tool.ts";
import { type AddedTools, namesAddedTools, ToolLoader } from "./added-tools.ts";
import { Agent, type Placement } from "./agent.ts";
import type { HostEvent, LiveEvent } from "./events.ts";
import { maskKeys } from "./mask-keys.ts";
import { acquire, type Release } from "./pools.ts";
import type { Services } from "./services.ts";
import { Setup } from "./setup.ts";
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
  /** While tools from outside are loading. Turns wait for it, so that opening and interrupting need not. */
  loading?: Promise<void>;
  /** By the id of the crew, or of an agent: it and all below it send no request until this resolves. */
  readonly pauses = new Map<string, Deferred<void>>();
  /** Earlier setups stay open until the end, since their commands may still be running. */
  private readonly setups: Setup[];
  private readonly loader = new ToolLoader(this);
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
    public setup: Setup,
    readonly history: History,
    private readonly claim: Claim,
    private isNew: boolean,
  ) {
    this.id = id;
    this.isInteractive = isInteractive;
    this.journal = new Journal(journalFile(services.home, id));
    for (const [agent, usage] of history.inFlight)
      this.record(agent, { type: "model.failed", error: HOST_DIED, usage, durationMs: 0 });
    this.budget = makeBudget?.(budgetLimits(setup)) ?? new Budget(budgetLimits(setup), history.spent);
    this.setups = [setup];
    if (tools.length > 0 || namesAddedTools(setup)) {
      this.loading = this.addTools(tools);
      // A failure is for the turns that wait for it, and there may be none.
      this.loading.catch(() => {});
    }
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

  /** Reads the settings again. When they are broken it throws, and those in force stay. */
  reconfigure(context: ClientContext = this.setup.loaded.context): void {
    const loaded = loadSettings(context, this.services.home);
    if (!this.setup.isCurrent(loaded)) this.adopt(loaded, this.setup.added);
  }

  /** Takes on `tasks` and `subagents` as the settings now give them, and nothing else. Throws if they are broken. */
  followConcurrency(): void {
    const { tasks, subagents } = loadSettings(this.setup.loaded.context, this.services.home).settings.concurrency;
    Object.assign(this.setup.settings.concurrency, { tasks, subagents });
    for (const { subagentLimit } of this.agents.values()) if (subagentLimit) subagentLimit.concurrency = subagents;
  }

  private async addTools(given: readonly CustomTool[]): Promise<void> {
    const added = await this.loader.load(given);
    this.adopt(this.setup.loaded, added);
    this.loading = undefined;
  }

  private adopt(loaded: LoadedSettings, added: AddedTools): void {
    const before = this.setup;
    this.setup = new Setup(loaded, this.services, this.isInteractive ? "ask" : "auto", before.recording, added);
    this.setups.push(this.setup);
    this.budget.setLimits(budgetLimits(this.setup));
    for (const text of this.setup.notices)
      if (!before.notices.includes(text)) this.tell(this.id, { type: "notice", text });
  }

  /** Call once no turn is running. */
  async close(): Promise<void> {
    try {
      await Promise.all([this.loader.close(), ...[...this.agents.values()].map((agent) => agent.close())]);
      await Promise.all(this.setups.map(({ policy }) => policy.close()));
    } finally {
      await this.journal.close();
      this.claim.release();
      await this.stopTracing?.();
    }
  }
}

const budgetLimits = ({ settings: { limits } }: Setup): { usd: number | null; tokens: number | null } => ({
  usd: limits.budgetUsd,
  tokens: limits.budgetTokens,
});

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
