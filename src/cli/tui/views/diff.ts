import { exactly, fold } from "../layout.ts";
import { dim, green, type Paint, plain, red, yellow } from "../style.ts";

const HUNK = /^@@ -(\d+),\d+ \+(\d+),\d+ @@$/;
const PAINTS: Record<string, Paint> = { "+": green, "-": red, " ": plain, "\\": dim };

const bodyOf = (diff: string): string[] => diff.replace(/\n$/, "").split("\n").slice(2);

/** The file that a diff changes. Nothing when the text is no diff. */
export const changedFile = (text: string): string | undefined => /^--- .*\n\+\+\+ (.*)\n@@ /.exec(text)?.[1];

export function diffTotals(diff: string): string {
  const body = bodyOf(diff);
  const total = (mark: string): number => body.filter((line) => line.startsWith(mark)).length;
  return [total("+") > 0 && green(`+${total("+")}`), total("-") > 0 && red(`-${total("-")}`)].filter(Boolean).join(" ");
}

/** A unified diff with line numbers. Long lines are folded, never cut. */
export function diffLines(diff: string, width: number): string[] {
  const rows: { number: string; mark: string; text: string }[] = [];
  let [oldLine, newLine] = [0, 0];
  for (const line of bodyOf(exactly(diff))) {
    const hunk = HUNK.exec(line);
    const mark = line.charAt(0);
    if (hunk) {
      [oldLine, newLine] = [Number(hunk[1]), Number(hunk[2])];
      if (rows.length > 0) rows.push({ number: "⋮", mark: " ", text: "" });
    } else if (mark === "\\" || !PAINTS[mark]) {
      rows.push({ number: "", mark: mark === "\\" ? mark : "!", text: line.replace(/^\\ /, "") });
      // Line numbers are unknown after a cut.
      if (mark !== "\\") oldLine = newLine = Number.NaN;
    } else {
      rows.push({ number: String((mark === "-" ? oldLine : newLine) || ""), mark, text: line.slice(1) });
      if (mark !== "+") oldLine++;
      if (mark !== "-") newLine++;
    }
  }
  const digits = rows.reduce((most, { number }) => Math.max(most, number.length), 2);
  return rows.flatMap(({ number, mark, text }) =>
    fold(text, width - digits - 5).map(
      (row, at) => `  ${dim((at === 0 ? number : "").padStart(digits))} ${(PAINTS[mark] ?? yellow)(`${mark} ${row}`)}`,
    ),
  );
}
