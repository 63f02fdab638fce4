import { describeFault, faultData } from "../../core/fault.ts";
import type { Reply } from "../../hooks/reply.ts";
import type { Agent } from "../agent.ts";
import { because, fireHooks, hasHooks, hookText, stoppedByHook } from "./fire-hooks.ts";

/** An agent's SessionStart and UserPromptSubmit hooks. They outlive a turn, so that an interrupt loses no steering. */
export class PromptHooks {
  /** While steering waits for a hook's verdict. */
  screening?: Promise<void>;
  /** For the model, as soon as the chain can take it. */
  private readonly contexts: string[] = [];
  private readonly closing = new AbortController();
  private isGreeted = false;
  private epoch: number;

  constructor(private readonly agent: Agent) {
    this.epoch = agent.state.epoch;
  }

  /** With no prompt, the turn is being resumed. Throws when a hook refuses, and then keeps nothing that hooks said. */
  async beforeTurn(prompt: string | undefined, signal: AbortSignal): Promise<void> {
    const { agent } = this;
    const { turn } = agent.state;
    if (agent.placement.parent) return;
    const greeting = this.isGreeted ? [] : await this.greet(turn ? "resume" : "startup", signal);
    // A task's later turns carry its check's output, and are not the user's words.
    const isUsers = prompt !== undefined && (agent.isOnMainThread || !turn);
    this.contexts.push(...greeting, ...(isUsers ? await this.screen(prompt, signal) : []));
    this.isGreeted = true;
  }

  /** A compacted chain is greeted again. */
  async afterStep(signal: AbortSignal): Promise<void> {
    const { state, placement } = this.agent;
    if (state.epoch !== this.epoch && !placement.parent) this.contexts.push(...(await this.greet("compact", signal)));
    this.epoch = state.epoch;
  }

  deliverContexts(): void {
    for (const text of this.contexts.splice(0)) this.agent.record({ type: "note.added", text });
  }

  /** Steering is the user's words too. `queue` is called, in order, for each message that passes. */
  steer(text: string, queue: () => void): void {
    if (!this.screening && !hasHooks(this.agent, "UserPromptSubmit")) {
      queue();
      return;
    }
    const screening = Promise.resolve(this.screening)
      .then(async () => {
        this.contexts.push(...(await this.screen(text)));
        queue();
      })
      .catch((error) => this.agent.notify(`Your message was not delivered. ${describeFault(faultData(error))}`))
      .finally(() => {
        if (this.screening === screening) this.screening = undefined;
      });
    this.screening = screening;
  }

  /** What hooks add to the user's words. Throws when one blocks them. */
  async screen(prompt: string, signal = this.closing.signal): Promise<string[]> {
    const reply = await fireHooks(this.agent, "UserPromptSubmit", {}, { prompt }, signal);
    const contexts = contextsOf("UserPromptSubmit", reply);
    if (reply?.decision === "block") throw stoppedByHook(`A UserPromptSubmit hook blocked the prompt${because(reply)}`);
    return contexts;
  }

  async close(reason: unknown): Promise<void> {
    this.closing.abort(reason);
    await this.screening;
  }

  private async greet(source: string, signal: AbortSignal): Promise<string[]> {
    const { agent } = this;
    if (!hasHooks(agent, "SessionStart")) return [];
    const fields = { source, model: agent.model.endpoint.model };
    const reply = await fireHooks(agent, "SessionStart", { name: source }, fields, signal);
    const contexts = contextsOf("SessionStart", reply);
    if (reply?.decision === "block") agent.notify(`A SessionStart hook failed${because(reply)}`);
    return contexts;
  }
}

function contextsOf(event: "SessionStart" | "UserPromptSubmit", reply: Reply | undefined): string[] {
  if (reply?.halt) throw stoppedByHook(`A ${event} hook stopped the turn: ${reply.halt}`);
  return reply?.context ? [hookText(event, reply.context)] : [];
}
