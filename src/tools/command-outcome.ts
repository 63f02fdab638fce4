import type { CommandResult } from "../launcher/command.ts";

export const MAX_WAIT_MS = 3_600_000;

/** How a command ended, in a few words. */
export function outcomeOf({ timedOut, exitCode, signal }: CommandResult): string {
  if (timedOut) return "timed out";
  return exitCode === null ? `ended by ${signal ?? "a signal"}` : `exit code ${exitCode}`;
}

/** A command's output, then each of our notes on a line of its own. */
export function withNotes(output: string, notes: (string | false | undefined)[]): string {
  const lines = [output.replace(/\n$/, ""), ...notes.map((note) => note && `[${note}]`)];
  return lines.filter(Boolean).join("\n");
}
