import { type CarryOver, openingText, recentMessages } from "../../agent/carry-over.ts";
import { contextTokens, usableTokens } from "../../agent/context-size.ts";
import { summaryRequest } from "../../agent/summary-request.ts";
import { describeFault, Fault, type FaultData, HALTING_CODES } from "../../core/fault.ts";
import type { Usage } from "../../core/usage.ts";
import type { Attempt, ModelRequest } from "../../model/client.ts";
import { estimatePromptTokens, estimateTokens } from "../../model/estimate.ts";
import type { Agent } from "../agent.ts";
import { stoppedByHook } from "../hook-points/fire-hooks.ts";
import type { Timing } from "../stopwatch.ts";
import type { Requests } from "./requests.ts";

const MIN_SUMMARY_TOKENS = 400;
const MAX_SUMMARY_TOKENS = 12_000;
const MIN_LEARNED_WINDOW = 8000;
const MAX_FAILURES = 3;
const MAX_OVERFLOWS = 4;

/** Decides, for one turn, when the chain is compacted and what is left of it. A pass that fails changes nothing. */
export class Compactor {
  isSummarizing = false;
  /** By the user, or by a provider that found the prompt too long. The turn cannot go on without it. */
  isRequested: boolean;
  private isOff = false;
  private failures = 0;
  /** Overflows since the last reply: each halves what the next pass aims for. */
  private overflows = 0;
  private overflowedAtReply = -1;
  private triedAtReply = -1;
  private compactedAtReply = -1;

  constructor(
    private readonly agent: Agent,
    private readonly requests: Requests,
    private readonly focus?: string,
  ) {
    this.isRequested = focus !== undefined;
  }

  get usableTokens(): number {
    return usableTokens(this.windowTokens, this.agent.model.endpoint.maxOutputTokens);
  }

  /** Asked before every request. */
  isDue(): boolean {
    if (this.isRequested) return true;
    const { state, crew } = this.agent;
    const { autoCompact, compactAt } = crew.setup.settings.context;
    const threshold = compactAt * this.usableTokens;
    if (!autoCompact || this.isOff || this.triedAtReply === state.replyCount || this.tokens < threshold) return false;
    const freedNothing = this.compactedAtReply === state.replyCount - 1 && (state.counted?.tokens ?? 0) >= threshold;
    if (!freedNothing && this.fixedTokens() + MIN_SUMMARY_TOKENS < 0.9 * threshold) return true;
    this.isOff = true;
    this.agent.notify(`Compaction is off for this turn. ${describeFault(this.noRoom())}`);
    return false;
  }

  overflowed(fault: FaultData): void {
    const { agent } = this;
    if (!agent.crew.setup.settings.context.autoCompact) throw Fault.from(fault);
    if (this.overflowedAtReply !== agent.state.replyCount) this.overflows = 0;
    this.overflowedAtReply = agent.state.replyCount;
    if (++this.overflows > MAX_OVERFLOWS || agent.state.chain.length <= 1) throw this.noRoom(fault.message);
    const refusedTokens = Math.max(MIN_LEARNED_WINDOW, Math.floor(this.tokens));
    agent.learnedWindow = { model: agent.model.endpoint.model, tokens: Math.min(this.windowTokens, refusedTokens) };
    this.isRequested = true;
  }

  /** A hook has refused the pass that was due. */
  refuse(reason: string): void {
    if (this.isRequested) throw stoppedByHook(reason);
    this.triedAtReply = this.agent.state.replyCount;
    this.agent.notify(reason);
  }

  async admit(): Promise<ModelRequest> {
    const room = this.usableTokens / 2 - this.fixedTokens();
    const outputTokens = Math.floor(Math.min(MAX_SUMMARY_TOKENS, Math.max(MIN_SUMMARY_TOKENS, 0.7 * room)));
    const inputTokens = (0.9 * this.usableTokens) / this.scale() / 2 ** Math.max(0, this.overflows - 1);
    const request = summaryRequest(this.agent.state.chain, { inputTokens, outputTokens }, this.focus);
    const chain = [...request.messages];
    const maxOutputTokens = await this.requests.admit("compaction", { chain }, request.prompt, outputTokens);
    this.isSummarizing = true;
    return { ...request, maxOutputTokens };
  }

  /** Returns an overflow of the summary request itself. */
  settle(attempt: Attempt): FaultData | undefined {
    this.isSummarizing = false;
    const { fault, ...cost } = this.requests.settle(attempt);
    if (fault?.code === "model_overflow") return fault;
    if (fault) this.failed(fault);
    else if (attempt.ok) this.adopt(attempt.message.text.trim(), attempt.finish === "complete", cost);
    return undefined;
  }

  abandon(): void {
    this.isSummarizing = false;
  }

  private adopt(summary: string, isWhole: boolean, cost: { usage: Usage } & Timing): void {
    if (!summary || !isWhole) {
      const error = unusable(summary ? "was cut short" : "came back empty");
      this.agent.record({ type: "model.failed", error, ...cost });
      this.failed(error);
      return;
    }
    const { state, crew } = this.agent;
    const target = this.usableTokens / 2 ** Math.max(1, this.overflows);
    const room = (target - this.fixedTokens(summary)) / this.scale();
    const kept = recentMessages(state.chain, crew.setup.settings.context.recentMessages, room);
    const text = openingText(this.carryOver(), summary, kept);
    const tokensBefore = Math.round(this.tokens);
    this.agent.record({ type: "chain.compacted", text, keptMessages: kept.length, tokensBefore, ...cost });
    this.compactedAtReply = this.triedAtReply = state.replyCount;
    this.isRequested = false;
    this.failures = 0;
  }

  private failed(fault: FaultData): void {
    this.isOff = ++this.failures >= MAX_FAILURES;
    const endsTurn = fault.code === "cancelled" || HALTING_CODES.has(fault.code);
    if (endsTurn || this.focus !== undefined || (this.isRequested && this.isOff)) throw Fault.from(fault);
    this.triedAtReply = this.agent.state.replyCount;
    this.agent.notify(`Compaction failed, so the full history stays. ${fault.message}`);
  }

  private get windowTokens(): number {
    const { model, learnedWindow } = this.agent;
    const learned = learnedWindow?.model === model.endpoint.model ? learnedWindow.tokens : Infinity;
    return Math.min(model.facts.contextTokens, learned);
  }

  private get tokens(): number {
    return contextTokens(this.agent.state, this.agent.profile.prompt);
  }

  /** What no pass can remove: the prompt, the tools and all that is carried over. */
  private fixedTokens(summary = ""): number {
    const opening = estimateTokens([{ role: "user", text: openingText(this.carryOver(), summary, []) }]);
    return estimatePromptTokens(this.agent.profile.prompt) + opening;
  }

  /** How many of the provider's tokens one of our estimated tokens has turned out to be. */
  private scale(): number {
    const { state, profile } = this.agent;
    return Math.min(2, Math.max(1, this.tokens / contextTokens({ chain: state.chain }, profile.prompt)));
  }

  private carryOver(): CarryOver {
    return { state: this.agent.state, jobs: this.agent.jobs.running() };
  }

  private noRoom(providerSays?: string): Fault {
    const sizes = `The system prompt, tools and current request alone take about ${Math.round(this.fixedTokens())} tokens, and the conversation ${Math.round(this.tokens)}`;
    return new Fault(
      "context_full",
      providerSays ? `${providerSays} ${sizes}.` : `${sizes}, of ${this.usableTokens} usable.`,
      {
        remedy: "Shorten the request, enable fewer tools, or use a model with a larger window (context.maxTokens).",
      },
    );
  }
}

const unusable = (how: string): FaultData => ({
  code: "context_full",
  message: `The summary ${how}.`,
  remedy: "The history is unchanged: try again, or with another model.",
});
