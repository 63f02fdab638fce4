// What a task takes from the tasks that it comes after.
import { clipMiddle } from "../core/text.ts";
import { integrationBranch, tipOf } from "./git/branches.ts";
import type { Entry } from "./ledger.ts";
import type { Results } from "./results.ts";
import type { Inheritance, TaskRules } from "./task-run.ts";

/** For all the answers that one task is handed. */
const MAX_ANSWERS_CHARS = 100_000;

export function inheritanceOf(entry: Entry, { ledger, workshop }: TaskRules, results: Results): Inheritance {
  const { after = [], checkout = "" } = entry.started;
  return {
    async commits() {
      const landed =
        entry.followsLanded && (await tipOf(await workshop.repository(checkout), integrationBranch(workshop.label)));
      return [...new Set([...(landed ? [landed] : []), ...commitsBefore(after, checkout, ledger.entries)])];
    },
    answers: () =>
      after.map((id) => {
        const answer = results.answerOf(id) ?? "";
        const text = typeof answer === "string" ? answer : JSON.stringify(answer);
        const clipped = clipMiddle(text, Math.ceil(MAX_ANSWERS_CHARS / after.length));
        return `The task ${JSON.stringify(id)} was done before this one, and answered:\n${clipped}`;
      }),
  };
}

/** The work in one repository that a task builds on, also where a task in another repository stands in between. */
function commitsBefore(after: readonly string[], checkout: string, entries: ReadonlyMap<string, Entry>): string[] {
  const ids = new Set(after);
  const commits = [];
  for (const id of ids) {
    const entry = entries.get(id);
    if (entry?.commit && entry.started.checkout === checkout) commits.push(entry.commit);
    else for (const earlier of entry?.started.after ?? []) ids.add(earlier);
  }
  return commits;
}
