import { shellWord } from "./text.ts";

interface Denial {
  summary: string;
  rules: string[];
}

/** What was refused, each with the flags that would allow it. */
export function denialLines(denials: readonly Denial[]): string[] {
  const flags = (rules: string[]): string => rules.map((rule) => `--allow ${shellWord(rule)}`).join(" ");
  const line = ({ summary, rules }: Denial): string =>
    `Denied: ${summary}${rules.length > 0 ? `. To allow it: ${flags(rules)}` : ""}`;
  return [...new Set(denials.map(line))];
}
