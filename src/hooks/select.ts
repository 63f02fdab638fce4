import type { Access } from "../permissions/access.ts";
import { restricts, restrictsWhole } from "../permissions/command-rules.ts";
import { compilePathRule } from "../permissions/path-rules.ts";
import { coversName } from "../permissions/rules.ts";
import { parseScript } from "../permissions/shell/parse-script.ts";
import { type Hook, type HookEvent, type HookSettings, isMatchedBy } from "../settings/hook-settings.ts";
import { parseRule } from "../settings/rule-syntax.ts";
import type { Caller } from "../tools/tool.ts";

/** What a matcher is tried on: a tool's name, an agent type or a cause. Without a name, every matcher passes. */
export interface Subject {
  name?: string;
  access?: Access;
}

/** Read as widely as a deny rule, so that a hook runs whenever the call might match. */
function meets(condition: string, tool: string, access: Access, { root, env }: Caller): boolean {
  const rule = parseRule(condition);
  switch (access.kind) {
    case "command": {
      if (rule.tool !== tool) return false;
      const { steps, isOpaque } = parseScript(access.command, access.cwd, env);
      return isOpaque || restrictsWhole(rule, access.command) || steps.some((step) => restricts(rule, step) !== "no");
    }
    case "read":
    case "search":
    case "write":
      return (
        rule.tool === (access.kind === "write" ? "Edit" : tool) &&
        compilePathRule(rule, true, { home: env.HOME ?? root, project: root }).covers(access.path, [root])
      );
    case "fetch":
      return coversName(rule, tool, URL.canParse(access.url) ? new URL(access.url).hostname : "");
    case "task":
      return coversName(rule, tool, access.agentType);
    default:
      return coversName(rule, tool, "subject" in access ? access.subject : undefined);
  }
}

/** The hooks to run, each once however many files name it. */
export function selectHooks(all: HookSettings, event: HookEvent, { name, access }: Subject, caller: Caller): Hook[] {
  // Claude Code now calls that tool Agent.
  const names = name === "Task" ? [name, "Agent"] : [name];
  const hooks = (all[event] ?? [])
    .filter(({ matcher = "" }) => names.some((each) => each === undefined || isMatchedBy(matcher, each)))
    .flatMap((group) => group.hooks)
    .filter((hook) => hook.if === undefined || (name && access && meets(hook.if, name, access, caller)));
  return [...new Map(hooks.map((hook) => [JSON.stringify([hook.command, hook.args]), hook])).values()];
}
