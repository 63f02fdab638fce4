// One task from start to result: workspace, setup, the agent's turns, the check, the commit. It knows of no other task.
import { existsSync } from "node:fs";
import { relative } from "node:path";
import { MAIN_AGENT } from "../agent/agent-types.ts";
import type { AnswerSchema } from "../core/answer-schema.ts";
import { describeFault, Fault, type FaultData, faultData, HALTING_CODES } from "../core/fault.ts";
import { oneLine } from "../core/text.ts";
import { NO_USAGE } from "../core/usage.ts";
import type { TaskResult } from "../journal/batch-records.ts";
import type { JournalEvent, Outcome } from "../journal/records.ts";
import type { Agent } from "../orchestrator/agent.ts";
import type { Crew } from "../orchestrator/crew.ts";
import type { Activity } from "../orchestrator/events.ts";
import { Stopwatch } from "../orchestrator/stopwatch.ts";
import { Budget } from "../orchestrator/traffic/budget.ts";
import type { CheckFailure, Entry, Ledger, Progress } from "./ledger.ts";
import { bareResult, remarkOnChanges } from "./result.ts";
import type { Site } from "./site.ts";
import type { Task } from "./task.ts";
import type { Workshop } from "./workshop.ts";

/** What all tasks of a run share. */
export interface TaskRules {
  crew: Crew;
  ledger: Ledger;
  workshop: Workshop;
  attempts: number;
  retryModel?: string;
  schema?: AnswerSchema;
}

/** What a task takes from those before it. It is asked for only when needed. */
export interface Inheritance {
  commits(): Promise<string[]>;
  answers(): string[];
}

export interface TaskEnd {
  result: TaskResult;
  cause?: string;
  fault?: FaultData;
}

type Ending = Pick<TaskResult, "status" | "error"> & Omit<TaskEnd, "result">;

export class TaskRun {
  agent?: Agent;
  /** What it does while its agent has no turn. */
  activity?: Activity;
  private readonly watch = new Stopwatch((activity) => {
    this.activity = activity;
  });
  private readonly cancellation = new AbortController();
  private readonly startedAt = Date.now();
  private site?: Site;
  private isEnding = false;

  /** `entry` is its start in the ledger, new or left by an earlier run. */
  constructor(
    private readonly rules: TaskRules,
    readonly task: Task,
    readonly entry: Entry,
    private readonly progress: Progress,
  ) {}

  /** Goes on from its last recorded step. Resolves once its result is on disk, and rejects only if that cannot be. */
  async run(inheritance: Inheritance): Promise<TaskEnd> {
    return this.end(await this.work(inheritance).catch(endingFor));
  }

  /** Ends a start that will not be taken further, saving what it did. */
  async abandon(why: string): Promise<void> {
    const { checkout } = this.entry.started;
    // A repository that has been moved or deleted can take no commit.
    if (checkout === undefined || existsSync(checkout))
      await (await this.openSite()).worktree?.unlock().catch(() => {});
    await this.end({ status: "failed", error: why });
  }

  stop(reason: FaultData): void {
    this.cancellation.abort(Fault.from(reason));
    this.agent?.interrupt(reason);
  }

  /** A message that comes between turns waits in the agent's inbox, and earns it another turn. */
  steer(text: string): boolean {
    if (!this.agent || this.isEnding) return false;
    this.agent.record({ type: "steer.queued", text });
    return true;
  }

  /** Hands on the batch's corrections that it has not had. Before its first turn, they join its prompt. */
  catchUp(): void {
    const { corrections } = this.rules.ledger;
    const missed = corrections.slice(this.progress.corrections);
    if (missed.length === 0 || !this.agent?.state.turn || !this.steer(missed.join("\n\n"))) return;
    this.record({ type: "task.steered", id: this.task.id, count: corrections.length });
  }

  private record(event: JournalEvent): void {
    this.rules.crew.record(this.rules.crew.id, event);
  }

  private async openSite(): Promise<Site> {
    const { started } = this.entry;
    const { checkout, agentId, cwd } = started;
    const worktree = checkout === undefined ? undefined : await this.rules.workshop.worktree(checkout, agentId);
    const root = worktree?.folderFor(cwd) ?? cwd;
    this.site = { task: started, worktree, root, owner: agentId, signal: this.cancellation.signal, watch: this.watch };
    return this.site;
  }

  private async work(inheritance: Inheritance): Promise<Ending> {
    const { crew, workshop, attempts, retryModel } = this.rules;
    const { task, progress } = this;
    const site = await this.openSite();
    if (progress.isPrepared) await site.worktree?.unlock();
    else if (site.worktree || task.setup) {
      this.watch.begin("setup", "setting up");
      await crew.journal.written();
      const base = await workshop.prepare(site, site.worktree ? await inheritance.commits() : []);
      this.record({ type: "task.prepared", id: task.id, base, ...this.watch.stop() });
      await crew.journal.synced();
    }
    const agent = this.openAgent(site);
    for (;;) {
      const { verdict } = progress;
      if (verdict === "passed" && agent.state.inbox.length === 0) return { status: "verified", error: null };
      const failure = verdict === "passed" ? undefined : verdict;
      if (failure && progress.failedChecks >= attempts) return { status: "failed", ...failure };
      site.signal.throwIfAborted();
      agent.placement.model = (progress.failedChecks > 0 && retryModel) || task.model;
      const { error, answer } = await this.nextTurn(agent, inheritance, failure);
      if (error) return endingFor(Fault.from(error));
      if (task.verify === undefined && !this.rules.schema) {
        if (agent.state.inbox.length === 0) return { status: "done", error: null };
      } else await this.check(site, answer);
    }
  }

  private openAgent({ root, worktree, owner }: Site): Agent {
    const { crew } = this.rules;
    const { taskBudgetUsd: usd, taskBudgetTokens: tokens } = crew.setup.settings.limits;
    const spent = crew.history.agents.get(owner)?.usage ?? NO_USAGE;
    const budget = usd === null && tokens === null ? undefined : new Budget({ usd, tokens }, spent, crew.budget);
    const started = { agentType: MAIN_AGENT.name, label: this.task.id, root };
    this.agent = crew.agent(owner, started, { budget, worktree: this.rules.workshop.boundsOf(worktree) });
    this.catchUp();
    return this.agent;
  }

  private nextTurn(agent: Agent, inheritance: Inheritance, failure?: CheckFailure): Promise<Outcome> {
    const { turn, inbox } = agent.state;
    if (failure) return agent.turn(failure.feedback);
    if (turn?.outcome?.status === "done" && inbox.length > 0) return agent.turn("Take the above into account.");
    if (turn) return agent.resume();
    const { prompt, verify } = this.task;
    const check = verify && `When you finish, this check is run in your folder, and it must pass:\n${verify}`;
    const { corrections } = this.rules.ledger;
    if (corrections.length > 0) this.record({ type: "task.steered", id: this.task.id, count: corrections.length });
    return agent.turn(prompt, ...corrections, ...inheritance.answers(), check, this.rules.schema?.instruction);
  }

  private async check(site: Site, answer: string): Promise<void> {
    const { crew, workshop, schema } = this.rules;
    const { id } = this.task;
    this.watch.begin("check", "checking");
    if (site.worktree && !this.progress.isChecking) {
      await site.worktree.stage();
      this.record({ type: "task.checking", id });
      await crew.journal.written();
    }
    const read = schema?.check(answer);
    const end =
      read && "problem" in read
        ? { failure: { cause: "The answer does not fit the schema", error: read.problem, feedback: read.feedback } }
        : await workshop.verify(site);
    this.record({ type: "task.checked", id, ...end, ...this.watch.stop() });
    await crew.journal.written();
  }

  private async end(ending: Ending): Promise<TaskEnd> {
    const { crew, schema } = this.rules;
    const { task, progress, site } = this;
    const { agentId } = this.entry.started;
    const unfinished = this.watch.giveUp();
    if (unfinished) crew.record(agentId, unfinished);
    this.isEnding = true;
    this.watch.begin("commit", "committing");
    // Nothing may still be writing while the work is saved.
    await (this.agent?.close() ?? crew.services.launcher.endOwnedBy(agentId));
    const state = crew.history.agents.get(agentId);
    const answer = state?.turn?.outcome?.answer || null;
    const read = answer === null ? undefined : schema?.check(answer);
    const result: TaskResult = {
      ...bareResult(task.id, ending.status === "verified" && !task.verify ? "done" : ending.status, ending.error),
      answer: read && "value" in read ? read.value : answer,
      attempts: state ? progress.failedChecks + (typeof progress.verdict === "object" ? 0 : 1) : 0,
      denials: progress.denials.length > 0 ? progress.denials : undefined,
      usage: state?.usage ?? NO_USAGE,
      sessionId: state ? agentId : null,
    };
    let { cause } = ending;
    let commit: string | undefined;
    try {
      if (site && result.status !== "stopped") commit = await this.save(site, result);
    } catch (error) {
      // The work is still in its worktree, and the next run commits it.
      cause = "Its work could not be committed";
      Object.assign(result, {
        status: "stopped",
        error: describeFault(faultData(error)),
        keptWorktree: site?.worktree?.path,
      });
    }
    result.durationMs = progress.durationMs + Date.now() - this.startedAt;
    this.record({ type: "task.ended", result, cause, commit, ...this.watch.stop() });
    await crew.journal.synced();
    // What a failure to remove it leaves, the next run sweeps.
    if (result.status !== "stopped" && !result.keptWorktree) await site?.worktree?.remove().catch(() => {});
    return { result, cause, fault: ending.fault };
  }

  /** Commits the work, whether or not it passed, and notes in `result` what changed. */
  private async save({ worktree, root }: Site, result: TaskResult): Promise<string | undefined> {
    const { task, progress, entry } = this;
    let commit: string | undefined;
    if (!worktree) {
      result.changedFiles = [...progress.writtenFiles].map((file) => relative(root, file)).sort();
    } else if (entry.base !== undefined && worktree.exists) {
      const message = `${oneLine(task.prompt, 72)}\n\nTask: ${oneLine(task.id, 200)}\nStatus: ${result.status}\n`;
      const saved = await worktree.commit(message.replaceAll("\0", ""), [...progress.writtenFiles]);
      commit = saved.commit;
      if (saved.unsaved.length > 0) result.keptWorktree = worktree.path;
      Object.assign(result, await this.rules.workshop.branch(worktree.repository, entry.started, entry.base, commit));
    }
    remarkOnChanges(result, worktree ? !result.keptWorktree : !progress.hasActedUnseen);
    return commit;
  }
}

export function endingFor(error: unknown): Ending {
  const fault = faultData(error);
  const isResumable = fault.code === "cancelled" || fault.code === "launcher_lost" || HALTING_CODES.has(fault.code);
  const gist = error instanceof Fault && typeof error.cause === "string" ? error.cause : undefined;
  // Request ids and amounts would put each task in a group of its own.
  const cause = gist ?? oneLine(fault.message.replace(/\b(?=\w*\d)\w{8,}\b/g, "…"), 160);
  return { status: isResumable ? "stopped" : "failed", error: describeFault(fault), cause, fault };
}
