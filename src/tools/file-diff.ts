import { structuredPatch } from "diff";
import { clipMiddle } from "../core/text.ts";

const CONTEXT_LINES = 3;
const NEWLINE = 10;
/** Aligning lines costs their number times the number of edits, so both are capped. */
const MAX_ALIGNED_BYTES = 512 * 1024;
const MAX_ALIGNED_EDITS = 300;

/** How many bytes two contents share at their start and, without overlap, at their end. */
export function sharedEnds(before: Buffer, after: Buffer): { start: number; end: number } {
  const most = Math.min(before.length, after.length);
  let start = 0;
  while (start < most && before[start] === after[start]) start++;
  let end = 0;
  while (end < most - start && before[before.length - 1 - end] === after[after.length - 1 - end]) end++;
  return { start, end };
}

export function countLines(content: Buffer): number {
  let count = content.length > 0 && content.at(-1) !== NEWLINE ? 1 : 0;
  for (let at = content.indexOf(NEWLINE); at !== -1; at = content.indexOf(NEWLINE, at + 1)) count++;
  return count;
}

/** The changed lines of both contents, with the lines around them. */
function changedWindows(before: Buffer, after: Buffer): { firstLine: number; windows: [Buffer, Buffer] } {
  const { start, end } = sharedEnds(before, after);
  let from = start + 1;
  let to = before.length - end;
  for (let line = 0; line <= CONTEXT_LINES; line++) {
    from = from < 2 ? 0 : before.lastIndexOf(NEWLINE, from - 2) + 1;
    to = before.indexOf(NEWLINE, to) + 1 || before.length;
  }
  return {
    firstLine: countLines(before.subarray(0, from)) + 1,
    windows: [before.subarray(from, to), after.subarray(from, to + after.length - before.length)],
  };
}

/** Every line of a window as removed or as added. */
function marked(window: Buffer, mark: string, maxChars: number): string[] {
  if (window.length === 0) return [];
  const lines = window.toString("utf8", 0, maxChars).replace(/\n$/, "").split("\n");
  const cut = window.length > maxChars ? [`[runtime cut ${window.length - maxChars} bytes here]`] : [];
  return [...lines.map((line) => mark + line), ...cut];
}

const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;

/** A unified diff of about `maxChars` at most, which says where it was cut. */
export function diffOf(name: string, before: Buffer | undefined, after: Buffer, maxChars: number): string {
  const { firstLine, windows } = changedWindows(before ?? Buffer.alloc(0), after);
  const [old, fresh] = windows;
  const aligned =
    old.length > 0 && old.length + fresh.length <= MAX_ALIGNED_BYTES
      ? structuredPatch("", "", old.toString(), fresh.toString(), "", "", {
          context: CONTEXT_LINES,
          maxEditLength: MAX_ALIGNED_EDITS,
        })
      : undefined;
  const hunks = aligned?.hunks ?? [
    {
      oldStart: 1,
      oldLines: countLines(old),
      newStart: 1,
      newLines: countLines(fresh),
      lines: [...marked(old, "-", maxChars), ...marked(fresh, "+", maxChars)],
    },
  ];
  const body = hunks.map(
    ({ oldStart, oldLines, newStart, newLines, lines }) =>
      `@@ -${range(oldStart + firstLine - 1, oldLines)} +${range(newStart + firstLine - 1, newLines)} @@\n${lines.join("\n")}\n`,
  );
  return clipMiddle(`--- ${before ? name : "/dev/null"}\n+++ ${name}\n${body.join("")}`, maxChars);
}
