import { Fault } from "../core/fault.ts";

export interface Rule {
  /** As the user wrote it. */
  text: string;
  tool: string;
  /** What stands in the brackets. Without it, the rule covers every call of the tool. */
  pattern?: string;
}

/** Other names for the same right. */
const ALIASES = new Map([
  ["Write", "Edit"],
  ["MultiEdit", "Edit"],
  ["NotebookEdit", "Edit"],
  ["Agent", "Task"],
]);
export const PATH_TOOLS = ["Read", "Grep", "Glob", "Edit"];
const PATTERN_TOOLS = [...PATH_TOOLS, "Bash", "Task", "Skill", "WebFetch"];

function patternProblem(tool: string, pattern: string): string | undefined {
  if (!PATTERN_TOOLS.includes(tool)) return `only ${PATTERN_TOOLS.join(", ")} and Write take a pattern in brackets`;
  if (!pattern) return `the brackets are empty; write ${tool} alone to cover every call`;
  if (tool === "WebFetch" && !/^domain:(\*|(\*\.)?[^\s/*:]+|\[[\da-fA-F:]+\])$/.test(pattern))
    return "write WebFetch(domain:example.com)";
  if (tool === "Bash" && /^:\*$|:\*\s/.test(pattern)) return "`:*` goes at the end, after a command";
  if (PATH_TOOLS.includes(tool) && /^!|\n/.test(pattern)) return "a path pattern is one line and cannot start with `!`";
  return undefined;
}

function readRule(text: string): Rule | string {
  const [, name, inner] = /^([\w.*/-]+)(?:\((.*)\))?$/s.exec(text.trim()) ?? [];
  if (!name) return "write a tool's name, alone or with a pattern in brackets, as in Bash(git status)";
  const meant = [...PATTERN_TOOLS, ...ALIASES.keys()].find((known) => known.toLowerCase() === name.toLowerCase());
  if (meant && meant !== name) return `the tool is spelt ${meant}`;
  const tool = ALIASES.get(name) ?? name;
  if (tool.includes("*") && !tool.startsWith("mcp__")) return "only an MCP tool's name may hold `*`";
  const pattern = inner?.trim();
  if (pattern === undefined || (pattern === "*" && !PATH_TOOLS.includes(tool))) return { text, tool };
  return patternProblem(tool, pattern) ?? { text, tool, pattern };
}

/** What is wrong with a rule, if anything. */
export function checkRule(text: string): string | undefined {
  const rule = readRule(text);
  return typeof rule === "string" ? rule : undefined;
}

export function parseRule(text: string): Rule {
  const rule = readRule(text);
  if (typeof rule !== "string") return rule;
  throw new Fault("bad_settings", `The permission rule ${JSON.stringify(text)} is malformed: ${rule}.`, {
    remedy: "Correct it or remove it.",
  });
}

/** Whether a rule has a pattern for a tool that only another agent has, such as `PowerShell(rm *)`. */
export function isForeignRule(text: string): boolean {
  return /^(PowerShell|WebSearch|LS|SlashCommand|NotebookRead|Monitor|LSP|Cd)\(/.test(text.trim());
}
