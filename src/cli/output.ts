import { describeFault, faultData } from "../core/fault.ts";
import { printable } from "../core/text.ts";
import { NO_USAGE } from "../core/usage.ts";

/** A line for people on stdout. Control characters are shown, never obeyed. */
export const print = (text: string): void => void process.stdout.write(`${printable(text)}\n`);

/** Progress and problems go to stderr, so that stdout stays the command's result. */
export const report = (text: string): void => void process.stderr.write(`${printable(text)}\n`);

export const printJson = (value: unknown): void => void process.stdout.write(`${JSON.stringify(value)}\n`);

/** The `result` line of a turn whose host could not give one. */
export function printFailedResult(sessionId: string | null, thrown: unknown): void {
  const fault = faultData(thrown);
  const failure = { status: "failed", answer: "", sessionId, usage: NO_USAGE, denials: [] };
  printJson({ type: "result", ...failure, error: describeFault(fault), errorCode: fault.code });
}

/** Rows as left-aligned columns. */
export function table(rows: readonly (readonly string[])[]): string {
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  const line = (row: readonly string[]): string => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join("  ");
  return rows.map((row) => line(row).trimEnd()).join("\n");
}

/** Ends the process once its output has been taken, however slow the reader. */
export async function exitWhenFlushed(status: number): Promise<never> {
  const flushed = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((done) => stream.write("", done));
  await Promise.all([process.stdout, process.stderr].filter((stream) => stream.writableLength > 0).map(flushed));
  process.exit(status);
}
