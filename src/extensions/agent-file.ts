import { basename } from "node:path";
import type { AgentType } from "../agent/agent-types.ts";
import type { FrontMatter } from "./front-matter.ts";

export const NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.: -]{0,99}$/u;
const CLAUDE_ALIAS = /^(inherit|default|best|sonnet|opus|opusplan|haiku|fable)\b/i;

const BASH = ["Bash", "BashOutput", "KillShell"];
/** By the name in lower case. Any other name is kept, and matches no tool unless one is added under it. */
const TOOLS = new Map([
  ...["Read", "Write", "Edit", "Glob", "Grep", "Task", "Skill", "WebFetch"].map((name): [string, string[]] => [
    name.toLowerCase(),
    [name],
  ]),
  ["bash", BASH],
  ["todowrite", ["TodoWrite", "TodoRead"]],
  ["multiedit", ["Edit"]],
  ["ls", ["Glob"]],
  ["agent", ["Task"]],
]);

function toolPatterns(word: string): string[] {
  // Only a last `*` is a wildcard: a pattern with many would take a matcher exponential time.
  const name = word.replace(/[^\w*-]|\*(?!$)/g, "_").slice(0, 200);
  const isServer = /^mcp__(?!.*(__|\*))/.test(name);
  return TOOLS.get(name.toLowerCase()) ?? [isServer ? `${name}__*` : name];
}

/** Nothing in the file can add a right: it chooses among the parent's tools, under the parent's rules. */
export function agentTypeOf(path: string, file: FrontMatter): AgentType {
  const name = file.text("name") ?? basename(path).slice(0, -".md".length);
  if (!NAME.test(name)) throw new Error("its name must be one short line of letters, digits and hyphens");
  const description = file.text("description");
  if (!description) throw new Error('its front matter has no "description"');
  const maxTurns = file.text("maxTurns");
  if (maxTurns && !/^[1-9]\d*$/.test(maxTurns)) throw new Error('"maxTurns" must be a whole number from 1');
  return {
    name,
    description,
    prompt: file.body,
    isReadOnly: file.text("permissionMode") === "plan",
    tools: file.words("tools")?.flatMap(toolPatterns),
    disallowedTools: (file.words("disallowedTools") ?? file.words("disallowed-tools"))?.flatMap(toolPatterns),
    model: file.text("model"),
    maxSteps: maxTurns ? Number(maxTurns) : undefined,
  };
}

/** The model for a type, or undefined for its parent's. A name that only Claude Code knows is never sent. */
export function modelOfType(
  { name, model }: AgentType,
  agentModels: Readonly<Record<string, string>>,
  parentModel: string,
): string | undefined {
  const key = [name, model].find((each) => each !== undefined && Object.hasOwn(agentModels, each));
  if (key !== undefined) return agentModels[key];
  if (model === undefined || CLAUDE_ALIAS.test(model)) return undefined;
  return model.startsWith("claude-") && !parentModel.startsWith("claude-") ? undefined : model;
}
