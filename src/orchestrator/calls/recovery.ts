// Calls that a crash or an interrupt left without a result.
import { failure, type ToolResult } from "../../core/tool-result.ts";
import type { OpenCall } from "../../journal/agent-state.ts";
import { discardDraft, hashOfFile } from "../../tools/file-change.ts";
import type { Agent } from "../agent.ts";
import { subagentResult } from "./subagents.ts";

const UNKNOWN = failure(
  "This call was interrupted after it started, so its outcome is unknown: it may have done none, some or all of its work. It was not run again. Check what it did before you repeat it.",
);

const HOOKS_CUT_SHORT = "[This call finished, but the hooks that follow it may not have.]";

/** The result of an unsafe call that had started, or undefined when it certainly did nothing and may run again. */
export async function recoveredResult({ started }: OpenCall): Promise<ToolResult | undefined> {
  if (!started) return undefined;
  if (started.result) return { ...started.result, text: `${started.result.text}\n\n${HOOKS_CUT_SHORT}` };
  if (!started.change) return UNKNOWN;
  const { path, beforeHash, afterHash } = started.change;
  await discardDraft(started.change);
  const hash = await hashOfFile(path).catch(() => undefined);
  if (hash === afterHash) return { text: `The change to ${path} was saved.`, effects: { seen: { path, hash } } };
  return hash === beforeHash ? undefined : UNKNOWN;
}

/** Gives every open call a result without running any, so that the conversation can move on. */
export async function abandonOpenCalls(agent: Agent): Promise<void> {
  for (const open of agent.state.openCalls.filter(({ result }) => !result)) {
    const result = (await recoveredResult(open)) ?? resultOfUnfinished(agent, open);
    agent.record({ type: "tool.ended", callId: open.call.id, tool: open.call.name, result, durationMs: 0 });
  }
}

function resultOfUnfinished(agent: Agent, { subagentId }: OpenCall): ToolResult {
  if (!subagentId) return failure("The turn was interrupted, and this call was not carried out.");
  const outcome = agent.crew.history.agents.get(subagentId)?.turn?.outcome;
  if (outcome?.status === "done") return subagentResult(outcome);
  return failure("The turn was interrupted before this subagent finished. Changes that it had made remain.");
}
