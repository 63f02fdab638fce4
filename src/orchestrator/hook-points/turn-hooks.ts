import type { Agent } from "../agent.ts";
import { because, fireHooks, hasHooks, hookText, stoppedByHook } from "./fire-hooks.ts";

const MAX_STOP_BLOCKS = 8;

/** The hooks that may keep one turn from ending, or from compacting. */
export class TurnHooks {
  private stopBlocks = 0;
  private compactionAskedAt = -1;

  constructor(
    private readonly agent: Agent,
    private readonly signal: AbortSignal,
  ) {}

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

  /** A hook keeps the turn going by adding to the chain. Throws when it has done so too often. */
  async beforeEnd(): Promise<void> {
    const { agent } = this;
    const { turn, started } = agent.state;
    const event = agent.placement.parent ? "SubagentStop" : "Stop";
    const subject = agent.placement.parent ? { name: started.agentType } : {};
    if (!hasHooks(agent, event)) return;
    const fields = { stop_hook_active: this.stopBlocks > 0, last_assistant_message: turn?.answer };
    const reply = await fireHooks(agent, event, subject, fields, this.signal);
    if (reply?.halt) agent.notify(reply.halt);
    if (!reply || reply.halt || (reply.decision !== "block" && !reply.context)) return;
    const text = [reply.decision === "block" && (reply.reason ?? "The work is not finished."), reply.context]
      .filter(Boolean)
      .join("\n");
    if (++this.stopBlocks > MAX_STOP_BLOCKS) {
      const message = `A ${event} hook still objects after sending the agent back ${MAX_STOP_BLOCKS} times: "${text}".`;
      throw stoppedByHook(message, "Resume to go on, or have the hook pass when stop_hook_active is true.");
    }
    agent.notify(`A ${event} hook sent the agent back to work.`);
    agent.record({ type: "note.added", text: hookText(event, text) });
  }
}
