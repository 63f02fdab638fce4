import pLimit from "p-limit";
import { callSummary } from "../../core/call-summary.ts";
import { Fault, HALTING_CODES } from "../../core/fault.ts";
import type { FileChange, ToolResult } from "../../core/tool-result.ts";
import type { OpenCall } from "../../journal/agent-state.ts";
import type { ToolContext } from "../../tools/tool.ts";
import type { Agent } from "../agent.ts";
import { afterCall } from "../hook-points/call-hooks.ts";
import type { Stopwatch } from "../stopwatch.ts";
import { type Answered, type Cleared, clear, type Question, questionFor } from "./gate.ts";
import { RepeatGuard } from "./repeat-guard.ts";
import { runSubagent, subagentResult } from "./subagents.ts";

const MAX_RESULT_CHARS = 50_000;
const MIN_RESULT_CHARS = 200;
/** The results of one step share this many characters for each usable token: under a third of the window. */
const STEP_CHARS_PER_TOKEN = 0.9;

/** Neighbouring calls of one lane run together, but for those that run `alone`. */
type Lane = "safe" | "subagents" | "alone";
type Ready = Cleared & { open: OpenCall };

function laneOf({ prepared: { access }, isSafe }: Cleared): Lane {
  if (access.kind === "task") return "subagents";
  if (access.kind === "command" && access.mayMove) return "alone";
  return isSafe && access.kind !== "own" && access.kind !== "question" ? "safe" : "alone";
}

/** Runs the calls of an agent's last reply in program order, skipping those that have results. */
export class CallRunner {
  private readonly guard: RepeatGuard;
  private asking?: Ready & { question: Question };
  /** Kept from a call's question to its run, so that the wait for a person is part of its record. */
  private readonly watches = new Map<OpenCall, Stopwatch>();

  constructor(
    private readonly agent: Agent,
    private readonly signal: AbortSignal,
    private readonly usableTokens: () => number,
  ) {
    this.guard = new RepeatGuard(agent.crew.setup.settings.limits.maxRepeats);
  }

  /** Stops at a call that needs an answer: `ask` gets it, and `run` then goes on. */
  async run(): Promise<"asks" | "done"> {
    const step = this.agent.state.openCalls;
    const share = Math.floor((this.usableTokens() * STEP_CHARS_PER_TOKEN) / step.length);
    const maxChars = Math.max(MIN_RESULT_CHARS, Math.min(MAX_RESULT_CHARS, share));
    while (step.some(({ result }) => !result)) {
      const group = await this.nextGroup(step);
      if (group === "asks") return group;
      // All are waited for, so that nothing still runs when the turn ends.
      const ended = await Promise.allSettled(group.map((ready) => this.execute(ready, maxChars)));
      for (const end of ended) if (end.status === "rejected") throw end.reason;
      await this.agent.crew.journal.written();
    }
    const warning = this.guard.check(step);
    if (warning) this.agent.record({ type: "note.added", text: warning });
    return "done";
  }

  async ask(): Promise<void> {
    if (!this.asking) return;
    const { open, question, prepared } = this.asking;
    this.asking = undefined;
    this.watchOf(open).waitFor("approval");
    await this.agent.crew.services.inbox.ask(this.agent, question, prepared.access, this.signal);
  }

  /** A call is judged only once all before it that could change its meaning have ended. */
  private async nextGroup(step: readonly OpenCall[]): Promise<Ready[] | "asks"> {
    const group: Ready[] = [];
    let lane: Lane | undefined;
    for (const open of step) {
      if (open.result) continue;
      if (lane === "alone" || (lane === "subagents" && open.call.name !== "Task")) break;
      this.signal.throwIfAborted();
      const cleared = await clear(this.agent, open, this.signal);
      if ("result" in cleared) {
        this.finish(open, cleared);
        continue;
      }
      if (lane && lane !== laneOf(cleared)) break;
      if (cleared.doubt) {
        const question = await questionFor(this.agent, open, cleared.prepared, cleared.doubt);
        if ("result" in question) {
          this.finish(open, question);
          continue;
        }
        this.asking = { ...cleared, open, question };
        return "asks";
      }
      lane = laneOf(cleared);
      group.push({ ...cleared, open });
    }
    return group;
  }

  private async execute(ready: Ready, maxChars: number): Promise<void> {
    const { agent, signal } = this;
    const { open, prepared, isSafe, isConfined } = ready;
    const watch = this.watchOf(open);
    let halt: Fault | undefined;
    const context: ToolContext = {
      caller: agent,
      signal,
      isSafe,
      isConfined,
      maxChars,
      replies: open.answer?.replies,
      recordChange: (change) => this.recordStart(open, change),
      delegate: async (delegation) => {
        const { subagents } = agent.crew.setup.settings.concurrency;
        agent.subagentLimit ??= pLimit(subagents);
        agent.subagentLimit.concurrency = subagents;
        const outcome = await runSubagent(agent, delegation, { open, limit: agent.subagentLimit, signal, watch });
        if (outcome.error && HALTING_CODES.has(outcome.error.code)) halt = Fault.from(outcome.error);
        return subagentResult(outcome);
      },
    };
    const { kind } = prepared.access;
    const result = await (kind === "task" || kind === "own"
      ? prepared.run(context)
      : this.runInPool(ready, context, watch));
    if (halt) throw halt;
    this.finish(open, { result: await afterCall(agent, open, prepared.access, result, context) });
  }

  private async runInPool(
    { open, prepared, isSafe }: Ready,
    context: ToolContext,
    watch: Stopwatch,
  ): Promise<ToolResult> {
    const { agent, signal } = this;
    const pool = isSafe ? "safeTools" : "unsafeTools";
    const release = await agent.crew.slot(pool, signal, () => watch.waitFor(pool));
    try {
      watch.begin("tool", callSummary(open.call, agent.root));
      // A tool that writes a file records its own start, with the change that it is about to make.
      if (!isSafe && prepared.access.kind !== "write") await this.recordStart(open);
      return await agent.clock.during(() => prepared.run(context));
    } finally {
      release();
    }
  }

  private async recordStart({ call }: OpenCall, change?: FileChange): Promise<void> {
    this.signal.throwIfAborted();
    this.agent.record({ type: "tool.started", callId: call.id, tool: call.name, change });
    await this.agent.crew.journal.synced();
  }

  private finish(open: OpenCall, { result, denial }: Answered): void {
    const timing = this.watches.get(open)?.stop() ?? { durationMs: 0 };
    this.watches.delete(open);
    this.agent.record({ type: "tool.ended", callId: open.call.id, tool: open.call.name, result, denial, ...timing });
  }

  private watchOf(open: OpenCall): Stopwatch {
    const watch = this.watches.get(open) ?? this.agent.stopwatch(open.call.id);
    this.watches.set(open, watch);
    return watch;
  }
}
