import type { LimitFunction } from "p-limit";
import { describeFault, Fault, faultData } from "../../core/fault.ts";
import type { ToolResult } from "../../core/tool-result.ts";
import { modelOfType } from "../../extensions/agent-file.ts";
import type { OpenCall } from "../../journal/agent-state.ts";
import type { Outcome } from "../../journal/records.ts";
import type { Delegation } from "../../tools/tool.ts";
import type { Agent } from "../agent.ts";
import { acquire } from "../pools.ts";
import type { Stopwatch } from "../stopwatch.ts";

interface TaskCall {
  open: OpenCall;
  /** The parent's own limit on running subagents. A waiting parent holds no other slot, so nesting cannot deadlock. */
  limit: LimitFunction;
  signal: AbortSignal;
  watch: Stopwatch;
}

/** Runs the subagent of a Task call to its end, going on from its last step if it had started before. */
export async function runSubagent(parent: Agent, delegation: Delegation, call: TaskCall): Promise<Outcome> {
  const { signal, watch } = call;
  const release = await acquire([call.limit], signal, () => watch.waitFor("subagents"));
  let child: Agent | undefined;
  const interrupt = (): void => child?.interrupt({ ...faultData(signal.reason), code: "cancelled" });
  try {
    signal.throwIfAborted();
    watch.begin("subagents", delegation.description);
    child = openSubagent(parent, delegation, call.open);
    signal.addEventListener("abort", interrupt);
    const outcome = await (child.state.turn ? child.resume() : child.turn(delegation.prompt));
    if (outcome.status !== "done") signal.throwIfAborted();
    return outcome;
  } finally {
    signal.removeEventListener("abort", interrupt);
    await child?.close().finally(release);
    release();
  }
}

function openSubagent(parent: Agent, { description, agentType, sharesContext }: Delegation, open: OpenCall): Agent {
  const { crew, state } = parent;
  const { limits, agentModels } = crew.setup.settings;
  const type = crew.setup.agentType(agentType);
  const startedInTurn = crew.history.lineage(parent.id).at(-1)?.turn?.subagents ?? 0;
  if (!open.subagentId && startedInTurn >= limits.maxSubagents) {
    throw new Fault("tool_failed", `This turn has started ${limits.maxSubagents} subagents (limits.maxSubagents).`, {
      remedy: "Do the rest of the work yourself.",
    });
  }
  // The last message is the reply that holds this call, which has no results yet.
  const sharedMessages = sharesContext ? state.chain.length - 1 : undefined;
  return crew.agent(
    open.subagentId ?? `${parent.id}.${state.childCount + 1}`,
    { agentType, label: description, root: parent.root, callId: open.call.id, sharedMessages },
    { parent, model: modelOfType(type, agentModels, parent.model.endpoint.model) ?? parent.placement.model },
  );
}

/** The one tool message that a subagent hands back. It is never an empty success. */
export function subagentResult({ answer, error }: Outcome): ToolResult {
  if (!error && answer.trim()) return { text: answer };
  const cause = error?.code === "cancelled" ? "The user cancelled it." : error && describeFault(error);
  const text = `The subagent did not finish. ${cause ?? "It ended without an answer."} Changes that it had made remain.`;
  return { text, isError: true };
}
