// What a task takes from the tasks that it comes after.

import { Fault } from "../core/fault.ts";
import { clipMiddle } from "../core/text.ts";
import { contains, integrationBranch, notMerged, tipOf } from "./git/branches.ts";
import type { Repository } from "./git/repository.ts";
import { copyOf, type Entry } from "./ledger.ts";
import type { Results } from "./results.ts";
import type { Inheritance, TaskRules } from "./task-run.ts";

/** For all the answers that one task is handed. */
const MAX_ANSWERS_CHARS = 100_000;

export function inheritanceOf(entry: Entry, { ledger, workshop }: TaskRules, results: Results): Inheritance {
  const { after = [], checkout = "" } = entry.started;
  return {
    async commits() {
      if (after.length === 0 && !entry.followsLanded) return [];
      const repository = await workshop.repository(checkout);
      const commits = new Set<string>();
      const landed = entry.followsLanded && (await tipOf(repository, integrationBranch(workshop.label)));
      if (landed) commits.add(landed);
      for (const earlier of workBefore(after, checkout, ledger.entries)) {
        const commit = await workOf(earlier, repository, workshop.label);
        if (commit) commits.add(commit);
      }
      // The user may have committed since, to mend the check for one.
      const [first] = commits;
      if (first && !(await contains(repository, first, repository.head))) commits.add(repository.head);
      return [...commits];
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

/** The work in one repository that a task builds on, also where a task that left none there stands in between. */
function workBefore(after: readonly string[], checkout: string, entries: ReadonlyMap<string, Entry>): Entry[] {
  const ids = new Set(after);
  const found = [];
  for (const id of ids) {
    const entry = entries.get(id);
    if (entry?.branch && entry.started.checkout === checkout) found.push(entry);
    else for (const earlier of entry?.started.after ?? []) ids.add(earlier);
  }
  return found;
}

/** By its branch as it is now, since a reviewer may have added to it, or rejected it. */
async function workOf(entry: Entry, repository: Repository, label: string): Promise<string | undefined> {
  const { started, branch = "", commit = "", landed } = entry;
  const tip = await tipOf(repository, branch);
  // A branch whose change was copied still holds the commits that landing left behind.
  const taken = copyOf(entry, tip) ?? tip ?? commit;
  if (taken === tip || (await notMerged(repository, label, [taken])).size === 0) return taken;
  // With no branch: landed, and then squashed or rebased into the checkout.
  if (landed) return tip;
  throw new Fault("git_failed", `It comes after ${started.id}, whose branch was deleted before landing.`, {
    remedy: 'Change that task to have it done again, or take it out of "after".',
  });
}
