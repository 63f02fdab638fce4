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
  if (tool === "WebFetch" && !/^domain:(\*|(\*\.)?[^\s/*:]+)$/.test(pattern))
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

/** Matches a whole text, where `*` stands for anything and `\*` for a star. Takes linear time, unlike a RegExp. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = "", ...pieces] = pattern.split(/(?<!\\)\*/).map((piece) => piece.replaceAll("\\*", "*"));
  const last = pieces.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const piece of pieces) {
    const found = text.indexOf(piece, position);
    if (found < 0) return false;
    position = found + piece.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}

/** Whether a rule covers a call that is judged by a name: the tool's own, an agent type or a host. */
export function coversName({ tool, pattern }: Rule, called: string, subject = ""): boolean {
  if (tool.startsWith("mcp__")) {
    // Tools are offered under names that providers accept; a rule may use the server's own spelling.
    const offered = tool.replace(/[./]/g, "_");
    const isServer = !offered.slice("mcp__".length).includes("__");
    return matchesWildcard(offered, called) || (isServer && matchesWildcard(`${offered}__*`, called));
  }
  if (tool !== called) return false;
  if (pattern === undefined) return true;
  return matchesWildcard(tool === "WebFetch" ? pattern.slice("domain:".length).toLowerCase() : pattern, subject);
}
