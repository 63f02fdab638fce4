import { describeFault, faultData } from "../../core/fault.ts";
import type { Reply } from "../../hooks/reply.ts";
import type { HookEvent } from "../../settings/hook-settings.ts";
import type { Agent } from "../agent.ts";
import { fireHooks, hasHooks, hookText, stoppedByHook } from "./fire-hooks.ts";

const MAX_STOP_BLOCKS = 8;

/** Those for which SessionStart has run in this process. */
const greeted = new WeakSet<Agent>();

/** The hooks of one turn, but for those around its calls. Each method throws when a hook stops the turn. */
export class TurnHooks {
  /** While steering waits for a hook's verdict. The turn does not end before it has one. */
  screening?: Promise<void>;
  /** For the model, as soon as the chain can take it. */
  private readonly contexts: string[] = [];
  private epoch: number;
  private stopBlocks = 0;
  private compactionAskedAt = -1;

  constructor(
    private readonly agent: Agent,
    private readonly signal: AbortSignal,
  ) {
    this.epoch = agent.state.epoch;
  }

  /** With no prompt, the turn is being resumed. */
  async beforeTurn(prompt?: string): Promise<void> {
    const { agent } = this;
    if (agent.placement.parent) return;
    if (!greeted.has(agent)) await this.greet(agent.state.turn ? "resume" : "startup");
    // A task's later turns carry its check's output, and are not the user's words.
    if (prompt !== undefined && (agent.isOnMainThread || !agent.state.turn)) await this.screen(prompt);
    greeted.add(agent);
  }

  /** Steering is the user's words too. `queue` is called, in order, for each message that passes. */
  steer(text: string, queue: () => void): void {
    if (!this.screening && !hasHooks(this.agent, "UserPromptSubmit")) {
      queue();
      return;
    }
    const screening = Promise.resolve(this.screening)
      .then(() => this.screen(text))
      .then(queue)
      .catch((error) => this.tell(`Your message was not delivered. ${describeFault(faultData(error))}`))
      .finally(() => {
        if (this.screening === screening) this.screening = undefined;
      });
    this.screening = screening;
  }

  /** Before the next position is chosen. A Stop hook keeps the turn going by adding to the chain. */
  async betweenSteps(mayEnd: boolean): Promise<void> {
    const { state, placement } = this.agent;
    if (state.openCalls.length > 0) return;
    if (this.screening) await this.screening;
    if (state.epoch !== this.epoch && !placement.parent) await this.greet("compact");
    this.epoch = state.epoch;
    const isAnswered = state.chain.at(-1)?.role === "assistant" && state.inbox.length === 0;
    if (!isAnswered || !mayEnd)
      for (const text of this.contexts.splice(0)) this.agent.record({ type: "note.added", text });
    else if (state.turn?.finish === "complete") await this.beforeEnd();
  }

  /** Why a hook refuses this compaction, if one does. A request that is tried again does not ask again. */
  async beforeCompaction(focus: string | undefined): Promise<string | undefined> {
    if (this.compactionAskedAt === this.agent.state.replyCount) return undefined;
    this.compactionAskedAt = this.agent.state.replyCount;
    const trigger = focus === undefined ? "auto" : "manual";
    const fields = { trigger, custom_instructions: focus ?? "" };
    const reply = await fireHooks(this.agent, "PreCompact", { name: trigger }, fields, this.signal);
    if (reply?.decision !== "block") return undefined;
    this.compactionAskedAt = -1;
    return `A PreCompact hook blocked compaction${because(reply)}`;
  }

  private async greet(source: string): Promise<void> {
    if (!hasHooks(this.agent, "SessionStart")) return;
    const reply = await this.fire("SessionStart", source, { source, model: this.agent.model.endpoint.model });
    if (reply?.decision === "block") this.tell(`A SessionStart hook failed${because(reply)}`);
    if (reply?.context) this.contexts.push(hookText("SessionStart", reply.context));
  }

  private async screen(prompt: string): Promise<void> {
    const reply = await this.fire("UserPromptSubmit", undefined, { prompt });
    if (reply?.decision === "block") throw stoppedByHook(`A UserPromptSubmit hook blocked the prompt${because(reply)}`);
    if (reply?.context) this.contexts.push(hookText("UserPromptSubmit", reply.context));
  }

  private async beforeEnd(): Promise<void> {
    const { agent } = this;
    const { turn, started } = agent.state;
    const event = agent.placement.parent ? "SubagentStop" : "Stop";
    const subject = agent.placement.parent ? { name: started.agentType } : {};
    if (!hasHooks(agent, event)) return;
    const fields = { stop_hook_active: this.stopBlocks > 0, last_assistant_message: turn?.answer };
    const reply = await fireHooks(agent, event, subject, fields, this.signal);
    if (reply?.halt) this.tell(reply.halt);
    if (!reply || reply.halt || (reply.decision !== "block" && !reply.context)) return;
    const text = [reply.decision === "block" && (reply.reason ?? "The work is not finished."), reply.context]
      .filter(Boolean)
      .join("\n");
    if (++this.stopBlocks > MAX_STOP_BLOCKS) {
      const message = `A ${event} hook still objects after sending the agent back ${MAX_STOP_BLOCKS} times: ${text}`;
      throw stoppedByHook(message, "Resume to go on, or have the hook pass when stop_hook_active is true.");
    }
    this.tell(`A ${event} hook sent the agent back to work.`);
    agent.record({ type: "note.added", text: hookText(event, text) });
  }

  private async fire(
    event: HookEvent,
    name: string | undefined,
    fields: Record<string, unknown>,
  ): Promise<Reply | undefined> {
    const reply = await fireHooks(this.agent, event, { name }, fields, this.signal);
    if (reply?.halt) throw stoppedByHook(`A ${event} hook stopped the turn: ${reply.halt}`);
    return reply;
  }

  private tell(text: string): void {
    this.agent.crew.tell(this.agent.id, { type: "notice", text });
  }
}

const because = ({ reason }: Reply): string => (reason ? `: ${reason}` : ".");
