import { contextTokens, contextTokensBound } from "../../agent/context-size.ts";
import type { Admission } from "../../agent/host.ts";
import { Fault, type FaultData } from "../../core/fault.ts";
import { isWithin, randomId } from "../../core/ids.ts";
import type { AssistantMessage, Message } from "../../core/messages.ts";
import type { Tokens, Usage } from "../../core/usage.ts";
import { abortable } from "../../core/waiting.ts";
import type { AgentState } from "../../journal/agent-state.ts";
import type { Attempt, Prompt } from "../../model/client.ts";
import type { Agent } from "../agent.ts";
import { acquire, type Release } from "../pools.ts";
import type { Stopwatch, Timing } from "../stopwatch.ts";
import { priced } from "../traffic/cost.ts";
import type { Lane, Permit } from "../traffic/lane.ts";

const ABANDONED: Attempt = { ok: false, fault: { code: "cancelled", message: "Abandoned.", remedy: "" } };
/** What every provider accepts as a call's id. */
const VALID_CALL_ID = /^[\w-]{1,40}$/;

/** The provider bills a request that died with its thread or host, so a budget counts what is known of it. */
const promptOnly = (inputTokens: number): Tokens => ({ inputTokens, outputTokens: 0, cachedTokens: 0 });

/** A failed attempt with no `fault` is tried again. */
type Settled = { usage: Usage; fault?: FaultData } & Timing;

/** One turn's model requests, one at a time: each waits for the governor, and its outcome is journaled. */
export class Requests {
  private lane?: Lane;
  private inFlight?: { permit: Permit; release: Release; watch: Stopwatch; inputTokens: number };
  /** How much of the chain the loop's copy holds. */
  private sent = { epoch: -1, length: 0 };
  private callIds?: Set<string>;

  constructor(
    private readonly agent: Agent,
    private readonly signal: AbortSignal,
  ) {}

  async admitReply(): Promise<Admission> {
    const { state, profile } = this.agent;
    let maxOutputTokens = await this.admit("model", state, profile.prompt);
    // Steering that came during the wait makes the request larger than what was reserved for it.
    while (state.inbox.length > 0) {
      this.giveBack();
      this.agent.deliverSteering();
      maxOutputTokens = await this.admit("model", state, profile.prompt);
    }
    const from = this.sent.epoch === state.epoch ? this.sent.length : 0;
    this.sent = { epoch: state.epoch, length: state.chain.length };
    return { epoch: state.epoch, from, messages: state.chain.slice(from), maxOutputTokens };
  }

  /** Returns an overflow, which compaction may mend, and throws any other failure that is not retried. */
  settleReply(attempt: Attempt): FaultData | undefined {
    const { usage, fault, ...timing } = this.settle(attempt);
    if (fault?.code === "model_overflow") return fault;
    if (fault) throw Fault.from(fault);
    if (attempt.ok) {
      const message = this.withUniqueIds(attempt.message);
      const model = this.agent.model.endpoint.model;
      this.agent.record({ type: "model.replied", message, model, finish: attempt.finish, usage, ...timing });
    }
    return undefined;
  }

  /** Resolves with the cap on output that the request must carry, if any. */
  async admit(
    kind: "model" | "compaction",
    request: Pick<AgentState, "chain" | "counted">,
    prompt: Prompt,
    maxOutputTokens?: number,
  ): Promise<number | undefined> {
    const { agent, signal } = this;
    const { crew, model, budget } = agent;
    const { settings, shares } = crew.setup;
    await crew.journal.written();
    this.lane ??= crew.services.traffic.lane({ ...model, budget, isInteractive: crew.isInteractive, settings });
    const watch = agent.stopwatch();
    for (const [id, pause] of crew.pauses) {
      if (!isWithin(agent.id, id)) continue;
      watch.waitFor("paused");
      await abortable(pause.promise, signal);
    }
    const release = await acquire([shares.modelRequests], signal, () => watch.waitFor("modelRequests"));
    try {
      const inputTokens = contextTokens(request, prompt);
      const permit = await this.lane.admit({
        inputTokens,
        inputTokensBound: budget.isLimited ? contextTokensBound(request, prompt) : inputTokens,
        maxOutputTokens,
        signal,
        onWait: (cause) => watch.waitFor(cause),
      });
      watch.begin(kind, model.endpoint.model);
      this.inFlight = { permit, release, watch, inputTokens };
      if (budget.isLimited) {
        agent.record({ type: "model.requested", usage: priced(promptOnly(inputTokens), model.facts.price) });
        await crew.journal.written();
      }
      return permit.maxOutputTokens ?? maxOutputTokens;
    } catch (error) {
      release();
      throw error;
    }
  }

  /** Frees the request's slot and prices it. A failure is journaled here, and a reply by whoever asked for it. */
  settle(attempt: Attempt): Settled {
    if (!this.inFlight) throw new Error("No request is in flight.");
    const { permit, release, watch } = this.inFlight;
    this.inFlight = undefined;
    release();
    const { usage, retryInMs, fault } = permit.settle(attempt);
    const timing = watch.stop();
    const error = fault ?? (attempt.ok ? undefined : attempt.fault);
    if (error) this.agent.record({ type: "model.failed", error, retryInMs, usage, ...timing });
    return { usage, fault, ...timing };
  }

  /** The loop is gone, and with it its request and its copy of the chain. */
  abandon(loss?: FaultData): void {
    if (loss && this.inFlight && this.agent.budget.isLimited) {
      this.settle({ ok: false, fault: loss, tokens: promptOnly(this.inFlight.inputTokens) });
    }
    this.giveBack();
    this.sent = { epoch: -1, length: 0 };
  }

  private giveBack(): void {
    this.inFlight?.permit.settle(ABANDONED);
    this.inFlight?.release();
    this.inFlight = undefined;
    this.agent.recordTime();
  }

  /** Providers repeat ids or leave them out, and then refuse a history that does the same. */
  private withUniqueIds(message: AssistantMessage): AssistantMessage {
    if (message.calls.length === 0) return message;
    this.callIds ??= new Set(this.agent.state.chain.flatMap(idsOfCalls));
    const used = this.callIds;
    const calls = message.calls.map((call) => {
      const id = VALID_CALL_ID.test(call.id) && !used.has(call.id) ? call.id : randomId().slice(0, 9);
      used.add(id);
      return { ...call, id };
    });
    return { ...message, calls };
  }
}

const idsOfCalls = (message: Message): string[] =>
  message.role === "assistant" ? message.calls.map(({ id }) => id) : [];
