// The hooks around one tool call.
import { clipMiddle } from "../../core/text.ts";
import type { ToolResult } from "../../core/tool-result.ts";
import type { OpenCall } from "../../journal/agent-state.ts";
import type { Access, Verdict } from "../../permissions/access.ts";
import { hashOfFile } from "../../tools/file-change.ts";
import type { ToolContext } from "../../tools/tool.ts";
import type { Agent } from "../agent.ts";
import { because, fireHooks, hasHooks, hookText, stoppedByHook } from "./fire-hooks.ts";

/** Hooks count on `file_path` being absolute. */
const fieldsOf = ({ call }: OpenCall, access: Access): Record<string, unknown> => ({
  tool_name: call.name,
  tool_use_id: call.id,
  tool_input: "path" in access && "file_path" in call.input ? { ...call.input, file_path: access.path } : call.input,
});

/** True when hooks have just spoken, so that the call must be judged again. The journal keeps it to once a call. */
export async function beforeCall(agent: Agent, open: OpenCall, access: Access, signal: AbortSignal): Promise<boolean> {
  if (open.hook || !hasHooks(agent, "PreToolUse")) return false;
  const reply = await fireHooks(agent, "PreToolUse", { name: open.call.name, access }, fieldsOf(open, access), signal);
  if (!reply) return false;
  const { halt, input, context } = reply;
  const { decision, reason } = halt ? ({ decision: "block", reason: halt } as const) : reply;
  agent.record({ type: "hook.decided", callId: open.call.id, decision, reason, input, context });
  if (halt) throw stoppedByHook(`A PreToolUse hook stopped the turn: ${halt}`);
  return true;
}

/** A hook may be stricter than the rules. Its yes answers only a question that an ordinary allow rule would. */
export function withHookDecision(verdict: Verdict, { hook }: OpenCall): Verdict {
  if (verdict.decision === "deny" || !hook?.decision) return verdict;
  if (hook.decision === "block") return { decision: "deny", reason: `A hook blocked this call${because(hook)}` };
  const { isSafe, isConfined } = verdict;
  if (hook.decision === "ask") {
    const reason = `A hook asks about this call${because(hook)} ${"reason" in verdict ? verdict.reason : ""}`;
    return { decision: "ask", reason: reason.trimEnd(), rules: [], isSafe, isConfined };
  }
  const stands = verdict.decision === "ask" && (verdict.rules.length === 0 || verdict.isGuarded);
  return stands ? verdict : { decision: "allow", isSafe, isConfined };
}

/** The result with what hooks add to it. The call has run, so an interrupt here still yields its result. */
export async function afterCall(
  agent: Agent,
  open: OpenCall,
  access: Access,
  result: ToolResult,
  { signal, maxChars }: ToolContext,
): Promise<ToolResult> {
  const { hook, call } = open;
  const subject = { name: call.name, access };
  const isHooked = !result.isError && hasHooks(agent, "PostToolUse", subject);
  if (!hook && !isHooked) return result;
  const response = {
    success: true,
    output: result.text,
    ...(access.kind === "command" && { stdout: result.text, stderr: "", interrupted: false }),
    ...("path" in access && { filePath: access.path }),
  };
  const fields = { ...fieldsOf(open, access), tool_response: response };
  if (isHooked && open.started) {
    agent.record({ type: "tool.ran", callId: call.id, result });
    await agent.crew.journal.written();
  }
  const reply = isHooked
    ? await fireHooks(agent, "PostToolUse", subject, fields, signal).catch(() => undefined)
    : undefined;
  if (reply?.halt) agent.interrupt(stoppedByHook(`A PostToolUse hook stopped the turn: ${reply.halt}`));

  // Otherwise a formatter would make every next edit of the file stale.
  const seen = reply && access.kind === "write" ? result.effects?.seen : undefined;
  const hash = seen && (await hashOfFile(seen.path).catch(() => null));
  const reformatted = seen && hash && hash !== seen.hash ? { seen: { ...seen, hash } } : undefined;

  const before = [hook?.input && `It ran with this input: ${JSON.stringify(hook.input).slice(0, 500)}`, hook?.context];
  const after = [
    reply?.decision === "block" && reply.reason,
    reply?.context,
    reformatted && "A hook changed the file.",
  ];
  const said = (event: "PreToolUse" | "PostToolUse", texts: unknown[]): string[] =>
    texts.some(Boolean) ? [hookText(event, texts.filter(Boolean).join("\n"))] : [];
  const notes = [...said("PreToolUse", before), ...said("PostToolUse", after)].join("\n");
  const output = reply?.output === undefined ? result.text : clipMiddle(reply.output, maxChars) || "[no output]";
  const text = [output, clipMiddle(notes, maxChars)].filter(Boolean).join("\n\n").toWellFormed();
  return { ...result, text, effects: reformatted ? { ...result.effects, ...reformatted } : result.effects };
}
