// What a hook said, by its exit code and its output.
import { isObject, parseObject } from "../core/json.ts";
import { clipMiddle, oneLine } from "../core/text.ts";
import type { CommandResult } from "../launcher/command.ts";
import type { Tree } from "../settings/entries.ts";
import type { HookEvent } from "../settings/hook-settings.ts";
import { outcomeOf } from "../tools/command-outcome.ts";

const MAX_TEXT_CHARS = 10_000;
const BY_STRENGTH = ["block", "ask", "allow"] as const;
const DECISIONS = new Map<unknown, Reply["decision"]>([
  ["block", "block"],
  ["deny", "block"],
  ["approve", "allow"],
  ["allow", "allow"],
]);

export interface Reply {
  decision?: (typeof BY_STRENGTH)[number];
  reason?: string;
  /** For the model. */
  context?: string;
  /** For the user. */
  message?: string;
  /** Why the whole turn is to stop. */
  halt?: string;
  input?: Tree;
  output?: string;
  /** How the hook itself went wrong. */
  failure?: string;
}

const textOf = (value: unknown): string | undefined =>
  (typeof value === "string" && clipMiddle(value.trim(), MAX_TEXT_CHARS)) || undefined;

function outputOf(value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  const text = isObject(value) ? (value.stdout ?? value.output) : value;
  return typeof text === "string" ? text : JSON.stringify(value);
}

/** Fields are read one by one, so that a slip in one cannot cancel a denial in another. */
function replyIn(json: Tree, event: HookEvent): Reply {
  const specific = isObject(json.hookSpecificOutput) ? json.hookSpecificOutput : {};
  const permission = event === "PreToolUse" ? specific.permissionDecision : undefined;
  // A decision that we do not know, such as "defer", is left to a person.
  const unknown = permission && permission !== "ask" && !DECISIONS.has(permission) ? permission : undefined;
  const decisions = [DECISIONS.get(json.decision), permission ? (DECISIONS.get(permission) ?? "ask") : undefined];
  return {
    decision: BY_STRENGTH.find((decision) => decisions.includes(decision)),
    reason:
      textOf(specific.permissionDecisionReason) ??
      textOf(json.reason) ??
      textOf(unknown && `It answered ${JSON.stringify(unknown)}, not allow, deny or ask.`),
    context: textOf(specific.additionalContext),
    message: textOf(json.systemMessage),
    halt: json.continue === false ? (textOf(json.stopReason) ?? "It gave no reason.") : undefined,
    input: isObject(specific.updatedInput) ? specific.updatedInput : undefined,
    output: outputOf(specific.updatedToolOutput ?? specific.updatedMCPToolOutput),
  };
}

export function replyOf(result: CommandResult, event: HookEvent): Reply {
  const { exitCode, stdout, stderr, timedOut } = result;
  if (timedOut) return { failure: "timed out" };
  const json = parseObject(stdout.trim());
  const reply = json ? replyIn(json, event) : {};
  if (exitCode === 2) {
    return { ...reply, decision: "block", reason: (reply.decision === "block" && reply.reason) || textOf(stderr) };
  }
  if (json) return reply;
  if (exitCode !== 0) return { failure: [outcomeOf(result), oneLine(stderr, 300)].filter(Boolean).join(": ") };
  if (event === "SessionStart" || event === "UserPromptSubmit") return { context: textOf(stdout) };
  return stdout.trimStart().startsWith("{") ? { failure: "its output is not valid JSON" } : {};
}

/** Several hooks as one: block beats ask beats allow, texts add up, and the last rewrite counts. */
export function combined(replies: readonly Reply[]): Reply {
  const decision = BY_STRENGTH.find((each) => replies.some((reply) => reply.decision === each));
  const joined = (texts: (string | undefined)[]): string | undefined => texts.filter(Boolean).join("\n") || undefined;
  return {
    decision,
    reason: joined(replies.map((reply) => (reply.decision === decision ? reply.reason : undefined))),
    context: joined(replies.map(({ context }) => context)),
    halt: joined(replies.map(({ halt }) => halt)),
    input: replies.findLast(({ input }) => input)?.input,
    output: replies.findLast(({ output }) => output !== undefined)?.output,
  };
}
