import { setMaxListeners } from "node:events";
import type { Admission, AgentHost, Briefing, Position } from "../../agent/host.ts";
import { type FaultCode, type FaultData, faultData } from "../../core/fault.ts";
import { abortable } from "../../core/waiting.ts";
import type { Outcome } from "../../journal/records.ts";
import type { Attempt, Delta, ModelRequest } from "../../model/client.ts";
import type { Agent } from "../agent.ts";
import { CallRunner } from "../calls/call-runner.ts";
import { TurnHooks } from "../hook-points/turn-hooks.ts";
import { Compactor } from "./compactor.ts";
import { advance, isAnswered } from "./position.ts";
import { recordedReplies } from "./replay.ts";
import { Requests } from "./requests.ts";

const STATUS_FOR: Partial<Record<FaultCode, Outcome["status"]>> = {
  cancelled: "interrupted",
  budget_spent: "stopped",
  hook_stopped: "stopped",
  no_progress: "stopped",
  step_limit: "stopped",
  task_budget_spent: "stopped",
  time_limit: "stopped",
};

/** One run of the agent loop, as the orchestrator hosts it: it says what comes next, and why the turn ended. */
export class Turn implements AgentHost {
  private readonly cancellation = new AbortController();
  private readonly signal = this.cancellation.signal;
  private readonly hooks: TurnHooks;
  private readonly requests: Requests;
  private readonly calls: CallRunner;
  private readonly compactor: Compactor;
  private fault?: FaultData;
  private hasEnded = false;
  /** The host call under way. It outlives a worker that dies waiting for it. */
  private pending: Promise<unknown> = Promise.resolve();

  /** With `onlyCompacts`, this is no turn of the conversation: it ends after one compaction. */
  constructor(
    private readonly agent: Agent,
    private readonly onlyCompacts?: { focus: string },
  ) {
    const { signal } = this;
    setMaxListeners(0, signal);
    this.hooks = new TurnHooks(agent, signal);
    this.requests = new Requests(agent, signal);
    this.calls = new CallRunner(agent, signal, () => this.compactor.usableTokens);
    this.compactor = new Compactor(agent, this.requests, onlyCompacts?.focus);
  }

  get isStopping(): boolean {
    return this.hasEnded || this.fault !== undefined;
  }

  get takesSteering(): boolean {
    return !this.isStopping && !this.onlyCompacts;
  }

  /** Never rejects. `begin` records the turn's start, unless it throws first. */
  async run(begin: (signal: AbortSignal) => Promise<void>): Promise<Outcome> {
    const { agent, signal } = this;
    const earlier = agent.state.turn;
    let hasBegun = false;
    await this.guarded(undefined, async () => {
      await begin(signal);
      hasBegun = true;
      if (agent.crew.setups.loading) await abortable(agent.crew.setups.loading, signal);
      if (agent.isOnMainThread)
        await (await import("../../agent/loop.ts")).runLoop(this, await this.briefing(), signal);
      else await this.runOnWorker();
    });
    this.hasEnded = true;
    await this.abandonLoop();
    const error = this.fault;
    const answer = error || this.onlyCompacts ? "" : (agent.state.turn?.answer ?? "");
    const outcome: Outcome = { status: error ? (STATUS_FOR[error.code] ?? "failed") : "done", answer, error };
    if (this.onlyCompacts || (!hasBegun && agent.state.turn === earlier)) return outcome;
    agent.record({ type: "turn.ended", outcome });
    return agent.crew.journal.written().then(
      // As recorded, that is with any key masked.
      () => agent.state.turn?.outcome ?? outcome,
      (unwritable) => ({ status: "failed", answer, error: faultData(unwritable) }),
    );
  }

  /** The first reason given is the one that counts. */
  stop(reason: unknown): void {
    if (this.hasEnded) return;
    this.fault ??= faultData(reason);
    this.cancellation.abort(reason);
  }

  admit(): Promise<Admission | undefined> {
    return this.serve(undefined, () => this.requests.admitReply());
  }

  admitSummary(): Promise<ModelRequest | undefined> {
    return this.serve(undefined, () => this.compactor.admit());
  }

  settle(attempt: Attempt): void {
    try {
      const overflow = this.compactor.isSummarizing
        ? this.compactor.settle(attempt)
        : this.requests.settleReply(attempt);
      if (overflow) this.compactor.overflowed(overflow);
    } catch (error) {
      this.stop(error);
    }
  }

  act(): Promise<Position> {
    return this.serve("end", async () => {
      await this.agent.crew.journal.written();
      if (this.agent.state.openCalls.length > 0 && (await this.calls.run()) === "asks") return "review";
      return this.next();
    });
  }

  ask(): Promise<Position> {
    return this.serve("end", () => this.calls.ask().then(() => "tools"));
  }

  stream(delta: Delta): void {
    this.agent.crew.tell(this.agent.id, { type: "model.delta", ...delta });
  }

  /** The position, once hooks have had their say. */
  private async next(): Promise<Position> {
    const { agent, signal, compactor, onlyCompacts } = this;
    const { state, promptHooks } = agent;
    if (this.hasEnded) return "end";
    if (state.openCalls.length === 0) {
      await promptHooks.afterStep(signal);
      if (promptHooks.screening) await abortable(promptHooks.screening, signal);
      if (onlyCompacts || !isAnswered(state)) promptHooks.deliverContexts();
      else if (state.turn?.finish === "complete") await this.hooks.beforeEnd();
    }
    // Nothing is awaited between this and the end, so no steering is taken by a turn that would not see it.
    while (promptHooks.screening) await abortable(promptHooks.screening, signal);
    const position = onlyCompacts ? (compactor.isRequested ? "model" : "end") : advance(agent);
    this.hasEnded ||= position === "end";
    if (position !== "model" || !compactor.isDue()) return position;
    const refusal = await this.hooks.beforeCompaction(onlyCompacts?.focus);
    if (!refusal) return "compact";
    compactor.refuse(refusal);
    return "model";
  }

  private async briefing(): Promise<Briefing> {
    const { agent } = this;
    const position = await this.guarded<Position>("end", () => this.next());
    const { endpoint, facts } = agent.model;
    const { prompt } = agent.profile;
    return { position, endpoint, prompt, acceptsImages: facts.acceptsImages, recorded: recordedReplies(agent) };
  }

  private runOnWorker(): Promise<void> {
    const { agent } = this;
    const onThread = (threadId: number): void => {
      agent.threadId = threadId;
    };
    return agent.crew.services.workers.run(async (loss) => {
      if (loss) {
        await this.abandonLoop(faultData(loss));
        agent.notify(`${loss.message} It goes on from its last step.`);
      }
      return { host: this, briefing: await this.briefing(), signal: this.signal, onThread };
    });
  }

  /** Lets the last call of a loop that is gone finish, and takes back the request that it may have been granted. */
  private async abandonLoop(loss?: FaultData): Promise<void> {
    await this.pending;
    this.requests.abandon(loss);
    this.compactor.abandon();
  }

  private serve<T>(whenEnded: T, work: () => Promise<T>): Promise<T> {
    const served = this.guarded(whenEnded, work);
    this.pending = served;
    return served;
  }

  private async guarded<T>(whenEnded: T, work: () => Promise<T>): Promise<T> {
    try {
      return this.fault ? whenEnded : await work();
    } catch (error) {
      this.stop(error);
      return whenEnded;
    }
  }
}
