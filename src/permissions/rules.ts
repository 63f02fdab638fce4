import type { Rule } from "../settings/rule-syntax.ts";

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
    // Tools are offered under names that providers accept; `subject` is the server's own spelling.
    const patterns = tool.slice("mcp__".length).includes("__") ? [tool] : [tool, `${tool}__*`];
    const names = called.startsWith("mcp__") ? [called, subject] : [];
    return patterns.some((wanted) => names.some((name) => matchesWildcard(wanted, name)));
  }
  if (tool !== called) return false;
  if (pattern === undefined) return true;
  return matchesWildcard(tool === "WebFetch" ? pattern.slice("domain:".length).toLowerCase() : pattern, subject);
}
