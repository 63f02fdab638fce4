// Fitting text to the terminal's columns. Text from a user, model or tool goes through `shown` before it is styled.
import { oneLine, printable } from "../../core/text.ts";
import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "./pi-tui.ts";
import { dim, type Paint, plain } from "./style.ts";

export const exactly = (text: string): string => printable(text).replaceAll("\t", "    ");

/** Wrapping takes time that grows with the square of a line's length, so an endless line is broken first. */
export const shown = (text: string): string =>
  exactly(text).replace(/^.{2000,}$/gm, (line) => piecesOf(line).join("\n"));

const piecesOf = (line: string): string[] => line.match(/.{1,1000}/gsu) ?? [];

export const shownLine = (text: string, maxChars = 300): string => exactly(oneLine(text, maxChars));

export const fit = (line: string, width: number): string =>
  visibleWidth(line) <= width ? line : `${truncateToWidth(line, Math.max(1, width - 1), "")}${dim("…")}`;

export const pad = (text: string, width: number): string => truncateToWidth(text, width, "…", true);

/** One line that keeps its end whole, and shortens its start if it must. */
export const fitBefore = (start: string, end: string, width: number): string =>
  fit(fit(start, Math.max(Math.floor(width / 2), width - visibleWidth(end))) + end, width);

/** Wraps at words, with `mark` before the first line and the others set in as far. */
export function hang(mark: string, text: string, width: number, below = " ".repeat(visibleWidth(mark))): string[] {
  const lines = wrapTextWithAnsi(text, Math.max(4, width - visibleWidth(mark)));
  return lines.map((line, at) => (at === 0 ? mark : below) + line);
}

const ASCII = /^[ -~]*$/;
const graphemes = new Intl.Segmenter();

/** Cuts one unstyled line into rows, keeping every character, spaces included: for commands and code. */
export function fold(line: string, width: number): string[] {
  if (ASCII.test(line)) return line.match(new RegExp(`.{1,${Math.max(1, width)}}`, "g")) ?? [""];
  const rows = [""];
  let used = 0;
  // Segmenting takes time that grows faster than the text, so it gets the line in pieces.
  for (const piece of piecesOf(line)) {
    const cells = ASCII.test(piece) ? piece : Array.from(graphemes.segment(piece), ({ segment }) => segment);
    for (const cell of cells) {
      const cellWidth = visibleWidth(cell);
      if (used > 0 && used + cellWidth > width) {
        rows.push("");
        used = 0;
      }
      rows[rows.length - 1] += cell;
      used += cellWidth;
    }
  }
  return rows;
}

/** Text from outside, exactly and in full, beside a bar. A row that goes on from the one above has a dotted bar. */
export const quoted = (text: string, width: number, paint: Paint = plain): string[] =>
  exactly(text)
    .split("\n")
    .flatMap((line) => fold(line, width - 4).map((row, at) => dim(at === 0 ? "  │ " : "  ┆ ") + paint(row)));

export const moreLines = (howMany: string): string => dim(`  … ${howMany} (ctrl+o shows all)`);

/** Names and what they mean, as two columns. */
export function definitions(rows: readonly (readonly [string, string])[], width: number, paint: Paint): string[] {
  const nameWidth = Math.min(30, Math.max(...rows.map(([name]) => visibleWidth(name))));
  return rows.flatMap(([name, meaning]) => hang(`  ${paint(pad(name, nameWidth))}  `, meaning, width));
}
