import { Fault } from "../core/fault.ts";
import { type Entry, keyOf } from "./entries.ts";
import { checkRule } from "./rule-syntax.ts";

/** Refuses a malformed permission rule, naming where it was given. */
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
