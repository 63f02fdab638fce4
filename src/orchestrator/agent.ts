import type { LimitFunction } from "p-limit";
import { Fault, type FaultData } from "../core/fault.ts";
import type { Todo } from "../core/messages.ts";
import { abortable } from "../core/waiting.ts";
import type { AgentState } from "../journal/agent-state.ts";
import { castingOf } from "../journal/recording.ts";
import type { JournalEvent, Outcome } from "../journal/records.ts";
import type { Environment } from "../launcher/command.ts";
import type { Launcher } from "../launcher/launcher.ts";
import type { Policy } from "../permissions/policy.ts";
import { Jobs } from "../tools/jobs.ts";
import type { Caller } from "../tools/tool.ts";
import { abandonOpenCalls } from "./calls/recovery.ts";
import type { Crew } from "./crew.ts";
import type { Activity } from "./events.ts";
import { PromptHooks } from "./hook-points/prompt-hooks.ts";
import { type Rights, rightsOf } from "./rights.ts";
import type { Model } from "./setup/models.ts";
import type { Profile } from "./setup/profile.ts";
import { Stopwatch } from "./stopwatch.ts";
import type { Budget } from "./traffic/budget.ts";
import { expanded, noteFor } from "./turn/opening.ts";
import { Turn } from "./turn/turn.ts";
import { WorkClock } from "./work-clock.ts";

/** What an agent takes from whoever opens it, rather than from the journal. */
export interface Placement {
  parent?: Agent;
  /** May be changed between turns. */
  model?: string;
  /** Default: its parent's, or the crew's. */
  budget?: Budget;
  worktree?: Parameters<Policy["at"]>[1];
}

export const INTERRUPTED: FaultData = { code: "cancelled", message: "Interrupted.", remedy: "" };

/** A session's own agent, a batch task's or a subagent. It runs one turn at a time. */
export class Agent implements Caller {
  readonly id: string;
  readonly jobs: Jobs;
  readonly budget: Budget;
  readonly clock: WorkClock;
  /** Its name in a recording. */
  readonly casting: string;
  readonly promptHooks: PromptHooks;
  activity?: Activity;
  /** 0 is the main thread. */
  threadId = 0;
  /** The window in tokens that a model turned out to have, when it is smaller than the settings say. */
  learnedWindow?: { model: string; tokens: number };
  /** Its own limit on running subagents, from its first Task call on. */
  subagentLimit?: LimitFunction;
  private readonly runningWatches = new Set<Stopwatch>();
  private current?: Turn;
  private rights?: Rights;

  constructor(
    readonly crew: Crew,
    readonly state: AgentState,
    readonly placement: Placement,
  ) {
    const { parent, budget } = placement;
    this.id = state.id;
    this.jobs = new Jobs(crew.services.launcher, state.id);
    this.promptHooks = new PromptHooks(this);
    this.budget = budget ?? parent?.budget ?? crew.budget;
    this.casting = castingOf(state.id, state.started.label, parent?.casting);
    const seconds = this.isOnMainThread ? Number.POSITIVE_INFINITY : crew.setup.settings.limits.taskSeconds;
    this.clock = new WorkClock(seconds * 1000, () => this.interrupt(outOfTime(seconds)), parent?.clock);
  }

  get isOnMainThread(): boolean {
    return this.id === this.crew.id;
  }

  get isRunning(): boolean {
    return this.current !== undefined;
  }

  get isStopping(): boolean {
    return this.current?.isStopping ?? false;
  }

  get root(): string {
    return this.state.started.root;
  }

  get cwd(): string {
    return this.state.cwd;
  }

  get todos(): readonly Todo[] {
    return this.state.todos;
  }

  get seenFiles(): ReadonlyMap<string, string> {
    return this.state.seenFiles;
  }

  get env(): Environment {
    return this.crew.setup.loaded.childEnv;
  }

  get launcher(): Launcher {
    return this.crew.services.launcher;
  }

  get model(): Model {
    return this.crew.setup.model(this.placement.model);
  }

  get acceptsImages(): boolean {
    return this.model.facts.acceptsImages;
  }

  get policy(): Policy {
    return this.currentRights().policy;
  }

  get profile(): Profile {
    return this.currentRights().profile;
  }

  record(event: JournalEvent): void {
    this.crew.record(this.id, event);
  }

  notify(text: string): void {
    this.crew.notify(text, this.id);
  }

  stopwatch(callId?: string): Stopwatch {
    const watch = new Stopwatch((activity) => {
      if (!activity) return void this.runningWatches.delete(watch);
      this.runningWatches.add(watch);
      if (!this.current) return;
      this.activity = activity;
      this.crew.tell(this.id, { type: "agent.activity", activity });
    }, callId);
    return watch;
  }

  /** Journals time that has no record of its own: by default, that of all requests and calls given up half-way. */
  recordTime(watches: Iterable<Stopwatch> = this.runningWatches): void {
    for (const watch of watches) {
      const spent = watch.giveUp();
      if (spent) this.record(spent);
    }
  }

  /**
   * Starts a new turn, giving up what the last one left unfinished. Like `resume`, it never rejects.
   * `appended` follows the prompt, and is no part of a slash command's arguments.
   */
  turn(text: string, ...appended: (string | undefined)[]): Promise<Outcome> {
    const { state, promptHooks } = this;
    return this.run(new Turn(this), async (signal) => {
      // Steering that an earlier turn did not see comes before this prompt, and any that arrives from now on after it.
      const earlier = promptHooks.screening?.then(() => state.inbox.length);
      const earlierCount = earlier ? await abortable(earlier, signal) : state.inbox.length;
      await promptHooks.beforeTurn(text, signal);
      await abandonOpenCalls(this);
      this.deliverSteering(earlierCount);
      const note = noteFor(this);
      this.record({
        type: "turn.started",
        text: [expanded(this, text), ...appended].filter(Boolean).join("\n\n"),
        note: note === this.state.note ? undefined : note,
      });
    });
  }

  /** Goes on with the last turn from its last recorded step. One that was done is not run again. */
  async resume(): Promise<Outcome> {
    const outcome = this.state.turn?.outcome;
    if (outcome?.status === "done") return outcome;
    return this.run(new Turn(this), (signal) => {
      this.record({ type: "turn.resumed" });
      return this.promptHooks.beforeTurn(undefined, signal);
    });
  }

  /** Compacts the chain between turns. */
  compact(focus: string): Promise<Outcome> {
    return this.run(new Turn(this, { focus }), () => abandonOpenCalls(this));
  }

  /** Queues a message for the next step. False when no turn is left to take it. */
  steer(text: string): boolean {
    if (!this.current?.takesSteering) return false;
    const message = expanded(this, text);
    this.promptHooks.steer(text, () => this.record({ type: "steer.queued", text: message }));
    return true;
  }

  /** Moves the oldest queued messages into the chain. */
  deliverSteering(count = this.state.inbox.length): void {
    for (let left = count; left > 0; left--) this.record({ type: "steer.delivered" });
  }

  /** Stops the running turn, with its request, commands and subagents. It can be resumed. */
  interrupt(reason: FaultData = INTERRUPTED): void {
    this.current?.stop(Fault.from(reason));
  }

  /** Ends whatever its commands left running. */
  async close(): Promise<void> {
    this.crew.agents.delete(this.id);
    if (this.promptHooks.screening) await this.promptHooks.close(Fault.from(INTERRUPTED));
    await this.launcher.endOwnedBy(this.id);
  }

  private async run(turn: Turn, begin: (signal: AbortSignal) => Promise<void>): Promise<Outcome> {
    this.current = turn;
    try {
      return await turn.run(begin);
    } finally {
      this.current = this.activity = undefined;
    }
  }

  private currentRights(): Rights {
    if (this.rights?.setup !== this.crew.setup) this.rights = rightsOf(this);
    return this.rights;
  }
}

const outOfTime = (seconds: number): FaultData => ({
  code: "time_limit",
  message: `Stopped at the time limit of ${seconds} s of work.`,
  remedy: "Raise limits.taskSeconds, or split the job.",
});
