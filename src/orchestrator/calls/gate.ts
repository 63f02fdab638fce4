// The one gate: every call of every agent is validated and judged here, when its turn comes.
import { relative } from "node:path";
import { callSummary } from "../../core/call-summary.ts";
import { describeFault, faultData } from "../../core/fault.ts";
import { hashOf } from "../../core/text.ts";
import type { ToolResult } from "../../core/tool-result.ts";
import type { OpenCall } from "../../journal/agent-state.ts";
import type { Denial, EventOf } from "../../journal/records.ts";
import type { Clearance, Verdict } from "../../permissions/access.ts";
import type { PreparedCall } from "../../tools/registry.ts";
import type { Agent } from "../agent.ts";
import { beforeCall, withHookDecision } from "../hook-points/call-hooks.ts";
import { recoveredResult } from "./recovery.ts";

export type Question = Omit<EventOf<"approval.requested">, "type">;

type Doubt = Verdict & { decision: "ask" };

export interface Cleared extends Clearance {
  prepared: PreparedCall;
  /** Present while it still needs a person's yes. */
  doubt?: Doubt;
}

/** The call will not run, and this is what the model is told. */
export interface Answered {
  result: ToolResult;
  denial?: Denial;
}

export async function clear(agent: Agent, open: OpenCall, signal: AbortSignal): Promise<Cleared | Answered> {
  const meant = agent.profile.tools.forwarded(open.call);
  if (meant) agent.record({ type: "call.forwarded", callId: open.call.id, tool: meant.name, input: meant.input });
  const { call, answer } = open;
  const recovered = open.started && (await recoveredResult(open));
  if (recovered) return { result: recovered };
  if (call.name === "Task" && agent.profile.levelsLeft <= 0) {
    return refusal("Subagents cannot be nested any deeper (limits.maxDepth). Do this work yourself.");
  }
  const prepared = agent.profile.tools.prepare(call, agent);
  if (!("access" in prepared)) return { result: prepared };

  const verdict = withHookDecision(await agent.policy.judge(call.name, prepared.access), open);
  const isOpen = verdict.decision !== "deny";
  if (isOpen && (await beforeCall(agent, open, prepared.access, signal))) return clear(agent, open, signal);
  const denied = (text: string, rules: string[] = []): Answered => ({
    ...refusal(text),
    denial: { tool: call.name, summary: callSummary(call, agent.root), rules },
  });
  if (verdict.decision === "deny") return denied(`Denied. ${verdict.reason}`);
  if (answer?.decision === "no")
    return denied(`The user denied this call${answer.reason ? `: ${answer.reason}` : "."}`);
  const cleared = { prepared, isSafe: verdict.isSafe, isConfined: verdict.isConfined };
  if (verdict.decision === "allow" || answer) return cleared;
  if (agent.crew.answerers.size > 0) return { ...cleared, doubt: verdict };
  if (prepared.access.kind === "question")
    return refusal("Nobody is there to answer. Decide, and say what you assumed.");
  const { reason, rules } = verdict;
  const remedy = rules.length > 0 ? ` The user could allow it with the rule ${rules.join(" and ")}.` : "";
  return denied(`Denied: this needs approval, and nobody is there to give it. ${reason}${remedy}`, rules);
}

const refusal = (text: string): Answered => ({ result: { text, isError: true } });

/** Nobody is asked about a call that could not succeed. That depends on what was read, so earlier reads run first. */
export async function questionFor(
  agent: Agent,
  { call }: OpenCall,
  prepared: PreparedCall,
  { reason, rules }: Doubt,
): Promise<Question | Answered> {
  const preview = await prepared.preview().catch(async (error) => {
    const { access } = prepared;
    // Whether some text is in a file is part of its content, so that too waits for a yes where reading would.
    const reading = access.kind === "write" && (await agent.policy.judge("Read", { kind: "read", path: access.path }));
    if (reading && reading.decision !== "allow") return JSON.stringify(call.input, null, 2);
    return refusal(describeFault(faultData(error)));
  });
  if (typeof preview !== "string") return preview;
  // Equal questions differ only in whose folder they are asked in, and in how the model describes them.
  const { description: _, ...input } = call.input;
  const asked = JSON.stringify([call.name, call.name === "Bash" ? input : call.input, preview, rules]);
  const place = JSON.stringify([agent.crew.project, relative(agent.root, agent.cwd)]);
  return {
    // The same after a restart, so that an id that someone noted still works.
    id: `q-${hashOf(`${agent.id} ${agent.state.replyCount} ${call.id}`).slice(0, 10)}`,
    group: `g-${hashOf(place + asked.replaceAll(agent.root, "")).slice(0, 10)}`,
    callId: call.id,
    tool: call.name,
    input: call.input,
    preview,
    reason,
    rules,
  };
}
