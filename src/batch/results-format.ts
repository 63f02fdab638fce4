import type { TaskResult } from "../journal/batch-records.ts";

const CSV_COLUMNS = {
  id: (result) => result.id,
  status: (result) => result.status,
  answer: ({ answer }) => (typeof answer === "string" || answer === null ? answer : JSON.stringify(answer)),
  error: (result) => result.error,
  attempts: (result) => result.attempts,
  branch: (result) => result.branch,
  changedFiles: (result) => result.changedFiles.join("\n"),
  changedTestFiles: (result) => result.changedTestFiles?.join("\n"),
  changedNothing: (result) => (result.changedNothing ? "yes" : ""),
  denials: (result) => result.denials?.map(({ summary }) => summary).join("\n"),
  keptWorktree: (result) => result.keptWorktree,
  inputTokens: (result) => result.usage.inputTokens,
  outputTokens: (result) => result.usage.outputTokens,
  cachedTokens: (result) => result.usage.cachedTokens,
  costUsd: (result) => result.usage.costUsd,
  durationMs: (result) => result.durationMs,
  sessionId: (result) => result.sessionId,
} satisfies Record<string, (result: TaskResult) => string | number | null | undefined>;

/** What a spreadsheet would take for a formula, or turn into a number or date: `=A1`, `007`, `1e5`, `3-4`. */
const NOT_KEPT_AS_TEXT = /^\s*[=+\-@＝＋－＠]|^[\t\r]|^(?![1-9]\d{0,10}$|0$)[\d.][\d.,:/eE%-]*$/;

function csvCell(value: string | number | null | undefined): string {
  if (typeof value !== "string") return String(value ?? "");
  return value && `"${NOT_KEPT_AS_TEXT.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

export interface ResultsFormat {
  header: string;
  line(result: TaskResult): string;
}

/** CSV for a name that ends in .csv, and otherwise JSONL. */
export function formatFor(file: string): ResultsFormat {
  if (!/\.csv$/i.test(file)) return { header: "", line: (result) => `${JSON.stringify(result)}\n` };
  const cells = Object.values(CSV_COLUMNS);
  return {
    // Without a BOM, Excel reads UTF-8 as the machine's legacy encoding.
    header: `\ufeff${Object.keys(CSV_COLUMNS).join(",")}\r\n`,
    line: (result) => `${cells.map((cell) => csvCell(cell(result))).join(",")}\r\n`,
  };
}
