import { fenceAfter } from "../../../core/text.ts";
import { hang, shown } from "../layout.ts";
import { type MarkdownTheme, renderMarkdown, visibleWidth } from "../pi-tui.ts";
import { bold, cyan, dim, italic, plain, struck, underline } from "../style.ts";

const THEME: MarkdownTheme = {
  heading: plain,
  link: cyan,
  linkUrl: dim,
  code: cyan,
  codeBlock: cyan,
  codeBlockBorder: dim,
  quote: plain,
  quoteBorder: dim,
  hr: () => dim("─".repeat(24)),
  // The library knows a nested list by this colour.
  listBullet: cyan,
  bold,
  italic,
  strikethrough: struck,
  underline,
};

const TABLE_RULE = /^[ |:-]*(?:-[ :]*\||\|[ :]*-)[ |:-]*$/m;
// biome-ignore lint/suspicious/noControlCharactersInRegex: the indent, then a bullet or quote bar in the theme's style
const LEAD = /^( *)(?:\x1b\[36m(?:-|\d+\.) \x1b\[39m|(\x1b\[2m│ \x1b\[22m))?/;

export function markdownLines(source: string, width: number): string[] {
  const text = shown(source).replace(/^\n+/, "").trimEnd();
  if (TABLE_RULE.test(text)) return renderMarkdown(text, width, THEME).map((line) => line.trimEnd());
  // The library wraps a list item to the left edge. So it gets room for every line, and the wrapping is done here.
  const room = text.split("\n").reduce((most, line) => Math.max(most, line.length * 2 + 40), width);
  return renderMarkdown(text, room, THEME).flatMap((padded) => {
    const line = padded.trimEnd();
    if (visibleWidth(line) <= width) return line;
    const [lead = "", , bar] = LEAD.exec(line) ?? [];
    return hang(lead, line.slice(lead.length), width, bar && lead);
  });
}

/** Splits Markdown into the parts that no later text can change, and the rest, with the fence that is open in it. */
export function splitSettled(text: string): { settled: string[]; rest: string; fence?: string } {
  const settled: string[] = [];
  let start = 0;
  let at = 0;
  let fence: string | undefined;
  let followsBlank = false;
  for (const line of text.split("\n")) {
    // An indented line may go on with a list item, and a numbered one takes its number from the items before it.
    const goesOn = /^(\s|$|\d+(\.|$))/.test(line);
    if (!fence && followsBlank && !goesOn && text.slice(start, at).trim()) {
      settled.push(text.slice(start, at));
      start = at;
    }
    fence = fenceAfter(line, fence);
    followsBlank = !line.trim();
    at += line.length + 1;
  }
  return { settled, rest: text.slice(start), fence };
}
