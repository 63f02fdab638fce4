import { Fault, type FaultData } from "../core/fault.ts";
import { isWithin } from "../core/ids.ts";
import { plural } from "../core/text.ts";
import { deferred } from "../core/waiting.ts";
import { loadRecording } from "../journal/recording.ts";
import { noteSession } from "../journal/session-index.ts";
import { INTERRUPTED } from "../orchestrator/agent.ts";
import { Crew } from "../orchestrator/crew.ts";
import type { Activity } from "../orchestrator/events.ts";
import type { Hold, Orchestrator } from "../orchestrator/orchestrator.ts";
import type { Resident, TaskStage } from "../orchestrator/resident.ts";
import { notRunning } from "../orchestrator/session.ts";
import { agentsOf } from "../orchestrator/status.ts";
import type { ClientContext } from "../settings/client-context.ts";
import type { CustomTool } from "../tools/custom-tool.ts";
import type { OpenDispatch, Run } from "./dispatch.ts";
import { Ledger } from "./ledger.ts";
import { planRun } from "./plan.ts";
import { type BatchProgress, progressOf } from "./progress.ts";
import { Results } from "./results.ts";
import { Scheduler } from "./scheduler.ts";
import { screened } from "./screening.ts";
import type { BatchSpec } from "./spec.ts";
import type { BatchSummary } from "./tally.ts";

export function holdBatch(
  host: Orchestrator,
  id: string,
  context: ClientContext,
  replay?: string,
  tools?: readonly CustomTool[],
): Promise<Hold<Batch>> {
  return host.hold(id, async (onIdle) => {
    const ledger = new Ledger();
    const crew = await Crew.open(host, {
      id,
      isInteractive: false,
      context,
      tools,
      recording: replay === undefined ? undefined : await loadRecording(replay, host.home),
      onStored: (record, history) => ledger.apply(record, (agentId) => history.forget(agentId)),
    });
    const forget = (agentId: string): void => crew.history.forget(agentId);
    crew.events.on("event", (event) => "at" in event && ledger.apply(event, forget));
    return new Batch(crew, ledger, onIdle);
  });
}

export interface BatchStart {
  /** It was running already, and goes on as it was asked to then. */
  isAttached: boolean;
  notices: string[];
}

/** A batch while a host holds it. It has one run at a time. */
export class Batch implements Resident {
  /** From the moment that a run is asked for until its summary is ready. */
  private current?: Promise<BatchSummary>;
  private latest?: Promise<BatchSummary>;
  private starting?: Promise<Scheduler>;
  private scheduler?: Scheduler;
  private isUnderReview = false;
  private stopWaitingForTools?: () => void;

  constructor(
    readonly crew: Crew,
    readonly ledger: Ledger,
    private readonly onIdle: () => void,
  ) {}

  get isBusy(): boolean {
    return this.current !== undefined;
  }

  /** Resolves once all is checked and the first tasks have started. When it throws, nothing has run. */
  async start(spec: BatchSpec, context: ClientContext, openDispatch?: OpenDispatch): Promise<BatchStart> {
    if (this.isUnderReview) {
      throw new Fault("busy", `${this.crew.id} is being landed or cleaned.`, {
        remedy: "Try again when that is done.",
      });
    }
    if (this.current) {
      await this.starting;
      return { isAttached: true, notices: [] };
    }
    const notices: string[] = [];
    this.starting = this.begin(spec, context, notices, openDispatch);
    this.current = this.latest = this.starting
      .then(async ({ summary }) => {
        const { counts, total } = await summary;
        this.note(counts.verified + counts.done === total ? "done" : counts.stopped > 0 ? "stopped" : "failed");
        return summary;
      })
      .finally(() => {
        this.current = this.starting = this.scheduler = undefined;
        this.crew.pauses.clear();
        this.onIdle();
      });
    await Promise.race([this.starting, this.current]);
    return { isAttached: false, notices };
  }

  /** For landing and cleaning, during which no run may start. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    this.isUnderReview = true;
    return work().finally(() => {
      this.isUnderReview = false;
    });
  }

  /** Of the run under way, or else of the last. */
  summary(): Promise<BatchSummary> {
    return this.latest ?? Promise.reject(notRunning(this.crew.id));
  }

  progress(): BatchProgress | undefined {
    return this.scheduler && progressOf(this.crew, this.scheduler);
  }

  betweenTurns(): TaskStage[] {
    return [...(this.scheduler?.running.values() ?? [])].flatMap((run) =>
      run?.activity ? { id: run.entry.started.agentId, label: run.task.id, activity: run.activity } : [],
    );
  }

  /** What each running task and subagent is doing, by its agent's id. Nothing when no run is under way. */
  activities(): Record<string, Activity | undefined> | undefined {
    if (!this.scheduler) return undefined;
    return Object.fromEntries(agentsOf(this).map(({ id, activity }) => [id, activity]));
  }

  onResized(): void {
    this.scheduler?.fill();
  }

  async idle(): Promise<void> {
    await this.current?.catch(() => {});
  }

  /** While paused, no task starts and no request goes to a model. Requests and commands under way finish. */
  setPaused(id: string, isPaused: boolean): void {
    const { pauses, agents } = this.crew;
    if (!this.isBusy || (id !== this.crew.id && !agents.has(id) && !this.runOf(id))) throw notRunning(id);
    if (isPaused) pauses.set(id, pauses.get(id) ?? deferred());
    else {
      for (const [paused, { resolve }] of pauses) if (isWithin(paused, id) && pauses.delete(paused)) resolve();
      this.scheduler?.fill();
    }
    this.scheduler?.dispatch?.passOnOrders();
  }

  async send(id: string, text: string): Promise<void> {
    const { crew } = this;
    const scheduler = await this.starting;
    const isForTasks = scheduler && (id === crew.id || this.runOf(id));
    const message = isForTasks ? await screened(crew, text) : text;
    if (scheduler && scheduler === this.scheduler && id === crew.id) {
      crew.record(id, { type: "batch.steered", text: message });
      for (const run of scheduler.running.values()) run?.catchUp();
      scheduler.dispatch?.passOnOrders();
    } else if (!(this.runOf(id) ?? crew.agents.get(id))?.steer(message)) throw notRunning(id);
    await crew.journal.synced();
  }

  async cancel(id: string): Promise<void> {
    if (id === this.crew.id) return this.stop(INTERRUPTED);
    const [run, subagent] = [this.runOf(id), this.crew.agents.get(id)];
    if (run) run.stop(INTERRUPTED);
    else if (subagent) subagent.interrupt();
    else throw notRunning(id);
  }

  async stop(reason: FaultData): Promise<void> {
    this.stopWaitingForTools?.();
    (await this.starting?.catch(() => {}))?.cancel(reason);
    await this.idle();
  }

  private runOf(agentId: string): Run | undefined {
    return [...(this.scheduler?.running.values() ?? [])].find((run) => run?.entry.started.agentId === agentId);
  }

  private async begin(
    spec: BatchSpec,
    context: ClientContext,
    notices: string[],
    openDispatch?: OpenDispatch,
  ): Promise<Scheduler> {
    const { crew, ledger } = this;
    crew.setups.reload(context);
    const stopped = deferred();
    this.stopWaitingForTools = stopped.resolve;
    const plan = await planRun(crew, ledger, spec);
    const { rules, todo, placement } = plan;
    // So that a server which is missing is named before the tasks run without it.
    await Promise.race([crew.setups.loading, stopped.promise]);
    await crew.journal.written();
    const dispatch = await openDispatch?.(rules, spec, todo, placement);
    notices.push(...crew.setup.notices, ...plan.notices, ...(dispatch?.notices ?? []));
    const results = new Results(crew.services.home, spec);
    await results.open(plan.finished);
    const { label, share } = rules.workshop;
    crew.record(crew.id, { type: "batch.started", name: spec.name, label, total: spec.tasks.length, share });
    await crew.journal.written();
    this.note("unfinished");
    if (spec.waitsForApprovals) crew.answerers.add(this);
    else crew.answerers.delete(this);
    this.scheduler = new Scheduler(spec, plan, results, dispatch);
    return this.scheduler;
  }

  private note(status: string): void {
    const { id, services, project } = this.crew;
    const title = `${this.ledger.started?.name} (${plural(this.ledger.started?.total ?? 0, "task")})`;
    noteSession(services.home, project, { id, title, status, updatedAt: Date.now() });
  }
}
