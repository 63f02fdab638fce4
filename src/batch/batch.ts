import { compileAnswerSchema } from "../core/answer-schema.ts";
import { Fault, type FaultData } from "../core/fault.ts";
import { isWithin } from "../core/ids.ts";
import { oneLine, plural } from "../core/text.ts";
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
import { newLabel } from "./identity.ts";
import { type Entry, Ledger } from "./ledger.ts";
import { placeTasks } from "./placement.ts";
import { type BatchProgress, progressOf } from "./progress.ts";
import { isSuccess } from "./result.ts";
import { Results } from "./results.ts";
import { Scheduler } from "./scheduler.ts";
import type { BatchSpec } from "./spec.ts";
import type { BatchSummary } from "./tally.ts";
import { fingerprintOf, type Task } from "./task.ts";
import { Workshop } from "./workshop.ts";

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
    if (scheduler && id === crew.id) {
      crew.record(id, { type: "batch.steered", text });
      for (const run of scheduler.running.values()) run?.catchUp();
      scheduler.dispatch?.passOnOrders();
    } else if (!(this.runOf(id) ?? crew.agents.get(id))?.steer(text)) throw notRunning(id);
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
    const { tasks, name, attempts, retryModel } = spec;
    crew.setups.reload(context);
    const stopped = deferred();
    this.stopWaitingForTools = stopped.resolve;
    const finished: Entry[] = [];
    const todo = tasks.filter((task) => {
      const entry = ledger.entries.get(task.id);
      if (!entry || !isSuccess(entry.status) || entry.setAside) return true;
      return entry.started.fingerprint !== fingerprintOf(task, spec.schema) || !finished.push(entry);
    });
    // Workers have their own models and sandboxes.
    const here = openDispatch ? [] : todo;
    for (const model of new Set(here.flatMap(({ model }) => [model, retryModel ?? model]))) crew.setup.model(model);
    const schema = spec.schema === undefined ? undefined : await compileAnswerSchema(spec.schema);
    const share = checkedShare([...crew.setup.settings.batch.share, ...spec.share]);
    const label = ledger.started?.label ?? newLabel(name);
    const workshop = new Workshop(crew, label, share);
    const placement = await placeTasks(todo, { ...spec, share }, workshop);
    // A repository that has been moved or deleted has nothing to sweep.
    for (const checkout of ledger.checkouts) await workshop.sweep(checkout, ledger).catch(() => {});
    // So that a server which is missing is named before the tasks run without it.
    await Promise.race([crew.setups.loading, stopped.promise]);
    notices.push(
      ...crew.setup.notices,
      ...(await this.noticesFor(todo, finished.length, here.length > 0)),
      ...placement.notices,
    );

    await crew.journal.written();
    const rules = { crew, ledger, workshop, attempts, retryModel, schema };
    const dispatch = await openDispatch?.(rules, spec, todo, placement);
    notices.push(...(dispatch?.notices ?? []));
    const results = new Results(crew.services.home, spec);
    await results.open(finished);
    crew.record(crew.id, { type: "batch.started", name, label, total: tasks.length, share });
    await crew.journal.written();
    this.note("unfinished");
    if (spec.waitsForApprovals) crew.answerers.add(this);
    else crew.answerers.delete(this);
    this.scheduler = new Scheduler(rules, spec, todo, placement, results, dispatch);
    return this.scheduler;
  }

  private async noticesFor(todo: readonly Task[], finished: number, runsHere: boolean): Promise<string[]> {
    const { mode, policy } = this.crew.setup;
    const notices = [];
    if (this.ledger.entries.size > 0) {
      const open = todo
        .map(({ id }) => this.ledger.entries.get(id)?.progress)
        .filter((left) => left?.isPrepared || (left && !left.isQueued)).length;
      const rest = `${todo.length} to do${open > 0 ? `, of which ${open} go on from their last step` : ""}`;
      notices.push(`Resuming: ${plural(finished, "task")} already succeeded, ${rest}. --fresh starts over.`);
    }
    for (const text of this.ledger.corrections) notices.push(`Tasks are still told: ${oneLine(text, 200)}`);
    if (mode === "auto" && runsHere && !(await policy.canConfine())) {
      notices.push(
        "There is no sandbox here: agents may edit files, their commands need --allow, and checks and hooks run unconfined.",
      );
    }
    return notices;
  }

  private note(status: string): void {
    const { id, services, project } = this.crew;
    const title = `${this.ledger.started?.name} (${plural(this.ledger.started?.total ?? 0, "task")})`;
    noteSession(services.home, project, { id, title, status, updatedAt: Date.now() });
  }
}

function checkedShare(paths: readonly string[]): string[] {
  const outside = paths.find((path) => /^\/|^$|(^|\/)\.(\.|git)(\/|$)/.test(path));
  if (outside === undefined) return [...new Set(paths.map((path) => path.replace(/\/+$/, "")))];
  throw new Fault("bad_usage", `Cannot share "${outside}" with worktrees.`, {
    remedy: "Name a path inside the repository, such as node_modules.",
  });
}
