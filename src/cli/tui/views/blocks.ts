// What the conversation is made of in scroll-back.
import { stripVTControlCharacters } from "node:util";
import { callSummary } from "../../../core/call-summary.ts";
import { count, duration } from "../../../core/figures.ts";
import type { ToolCall } from "../../../core/messages.ts";
import { plural } from "../../../core/text.ts";
import type { RecordOf } from "../../../journal/records.ts";
import { ASK_USER } from "../../../tools/ask-user-question.ts";
import { fit, fitBefore, hang, moreLines, quoted, shown, shownLine } from "../layout.ts";
import { bold, cyan, dim, green, italic, type Paint, plain, red } from "../style.ts";
import { diffLines, diffTotals } from "./diff.ts";
import { markdownLines } from "./markdown.ts";

export interface Block {
  lines(width: number, isFull: boolean): string[];
  /** One-line blocks of this kind follow each other with no gap. */
  isTight?: boolean;
  /** It may have more to show than it does at first. */
  isClipped?: boolean;
}

const PROMPT_ROWS = 12;
const PROMPT_CHARS = 5000;
const DIFF_ROWS = 40;
const OUTPUT_ROWS = 5;

const head = (rows: string[], most: number): string[] =>
  rows.length > most + 1 ? [...rows.slice(0, most), moreLines(plural(rows.length - most, "more line"))] : rows;

const tail = (rows: string[], most: number): string[] =>
  rows.length > most + 1 ? [moreLines(plural(rows.length - most, "more line")), ...rows.slice(-most)] : rows;

export const promptBlock = (text: string): Block => ({
  isClipped: true,
  lines(width, isFull) {
    const isLong = !isFull && text.length > PROMPT_CHARS;
    const rows = hang(cyan("› "), shown(isLong ? text.slice(0, PROMPT_CHARS) : text), width).map(bold);
    if (isLong) return [...rows.slice(0, PROMPT_ROWS), moreLines(`${count(text.length)} characters in all`)];
    return isFull ? rows : head(rows, PROMPT_ROWS);
  },
});

export const replyBlock = (markdown: string, isFirst: boolean): Block => ({
  lines: (width) => markdownLines(markdown, width - 2).map((line, at) => (isFirst && at === 0 ? "● " : "  ") + line),
});

export const reasoningBlock = (text: string): Block => ({
  isClipped: true,
  lines: (width, isFull) =>
    (isFull ? hang("∴ ", shown(text.trim()), width) : [fit(`∴ ${shownLine(text)}`, width)]).map(italic).map(dim),
});

export const noteBlock = (text: string, paint: Paint = dim, mark = " "): Block => ({
  isTight: true,
  lines: (width) => hang(`${mark} `, shown(text), width).map(paint),
});

export const errorBlock = (text: string): Block => ({ lines: noteBlock(text, red, "✗").lines });

/** A call as `Name(subject)`, with the name in bold. */
export function callTitle(call: Pick<ToolCall, "name" | "input">, root: string): string {
  const summary = shown(callSummary(call, root));
  const name = shown(call.name);
  return bold(name) + summary.slice(name.length);
}

interface EndedCall {
  title: string;
  record: RecordOf<"tool.ended">;
  /** Its diff is just above, in the question about it. */
  wasPreviewed: boolean;
  /** What a subagent did, in a few words. */
  summary?: string;
}

export function callBlock({ title, record, wasPreviewed, summary }: EndedCall): Block {
  const { tool, durationMs, result } = record;
  const { isError, display } = result;
  // A command's own colours are dropped rather than spelt out.
  const output = stripVTControlCharacters(result.text).trimEnd();
  const isCommand = tool === "Bash" || tool === "BashOutput";
  const outcome = display?.diff ? diffTotals(display.diff) : dim(shownLine(summary ?? display?.summary ?? ""));
  const facts = [
    tool !== ASK_USER && (isError || tool !== "Bash") && outcome,
    durationMs >= 1000 && dim(duration(durationMs)),
  ];
  const ending = facts.map((fact) => (fact ? `${dim(" · ")}${fact}` : "")).join("");

  function details(width: number, isFull: boolean): string[] {
    const all = Number.POSITIVE_INFINITY;
    if (display?.diff) return wasPreviewed ? [] : head(diffLines(display.diff, width), isFull ? all : DIFF_ROWS);
    if (isFull || (tool === ASK_USER && !isError)) return quoted(output, width);
    if (isCommand && display) {
      // The exit code is in the line above.
      const own = output.replace(/\n?\[(no output|exit code \d+)\]$/, "");
      return own ? tail(quoted(own, width, isError ? plain : dim), OUTPUT_ROWS) : [];
    }
    return isError ? head(hang("  ", shown(output), width).map(red), OUTPUT_ROWS) : [];
  }

  return {
    isTight: true,
    isClipped: true,
    lines: (width, isFull) => [
      fitBefore(`${isError ? red("✗") : green("✓")} ${title}`, ending, width),
      ...details(width, isFull),
    ],
  };
}
