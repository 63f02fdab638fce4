import { Fault } from "../core/fault.ts";
import { type Entry, keyOf } from "../settings/entries.ts";
import { checkRule } from "../settings/rule-syntax.ts";

/** Refuses a malformed permission rule, as a session would, for commands that start none. */
export function checkRules(entries: readonly Entry[]): void {
  for (const entry of entries.filter((each) => /^permissions\.(allow|ask|deny)$/.test(keyOf(each)))) {
    for (const rule of entry.value as string[]) {
      const problem = checkRule(rule);
      if (!problem) continue;
      const message = `${entry.source}: the rule ${JSON.stringify(rule)} in ${keyOf(entry)} is malformed: ${problem}.`;
      throw new Fault("bad_settings", message, { remedy: "Correct it or remove it." });
    }
  }
}
