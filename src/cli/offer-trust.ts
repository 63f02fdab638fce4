import { relative } from "node:path";
import { createInterface } from "node:readline";
import type { ClientContext } from "../settings/client-context.ts";
import { type Entry, keyOf } from "../settings/entries.ts";
import { loadSettings } from "../settings/load.ts";
import { shownValue, trustEntries } from "../settings/trust.ts";
import { print } from "./output.ts";

export function printForReview(entries: readonly Entry[], project: string): void {
  for (const entry of entries) {
    print(`  ${keyOf(entry)} = ${JSON.stringify(shownValue(entry))}  (${relative(project, entry.source)})`);
  }
}

/** At a terminal, shows what an untrusted project asks for. A yes trusts exactly what was shown. */
export async function offerTrust(context: ClientContext, home: string): Promise<void> {
  const { skipped } = loadSettings(context, home);
  if (skipped.length === 0) return;
  print(`${context.project} asks for settings that need your trust:`);
  printForReview(skipped, context.project);
  // The terminal's own line editing keeps Ctrl-C a signal.
  const lines = createInterface({ input: process.stdin, output: process.stdout, terminal: false });
  const answer = await new Promise<string>((resolve) =>
    lines.on("close", () => resolve("")).question("Trust them? [y/N] ", resolve),
  );
  lines.close();
  if (/^y(es)?$/i.test(answer.trim())) await trustEntries(home, context.project, skipped);
}
