import { existsSync } from "node:fs";
import type { Crew } from "../orchestrator/crew.ts";
import {
  type Branch,
  branchesOf,
  deleteBranches,
  firstBranchOf,
  integrationBranch,
  notMerged,
} from "./git/branches.ts";
import type { Repository } from "./git/repository.ts";
import { copyOf, type Ledger } from "./ledger.ts";
import { Workshop } from "./workshop.ts";

export interface Cleaning {
  removed: string[];
  kept: { name: string; why: string }[];
}

/** Removes the branches whose work is in the checkout's commit or the integration branch; `isForced`, all that it made. */
export async function cleanBatch(crew: Crew, ledger: Ledger, isForced: boolean): Promise<Cleaning> {
  const label = ledger.started?.label ?? "";
  const integration = integrationBranch(label);
  const workshop = new Workshop(crew, label, []);
  const cleaning: Cleaning = { removed: [], kept: [] };
  for (const checkout of [...ledger.checkouts].filter((folder) => existsSync(folder))) {
    const repository = await workshop.repository(checkout);
    for (const worktree of await workshop.sweep(checkout, ledger)) {
      const why = ledger.keptWorktrees.has(worktree.path) ? "holds what no commit does" : "its task is unfinished";
      if (isForced || !worktree.exists) await worktree.remove().then(() => cleaning.removed.push(worktree.path));
      else cleaning.kept.push({ name: worktree.path, why });
    }
    const all = await branchesOf(repository, label);
    const merged = await branchesOf(repository, label, repository.head);
    const tip = all.get(integration)?.commit;
    const landed = tip && (await branchesOf(repository, label, tip));
    const copied = await branchesSavedAsCopies(repository, label, ledger, all);
    const isSaved = (name: string): boolean =>
      merged.has(name) || copied.has(name) || Boolean(name !== integration && landed && landed.has(name));
    const savedTasks = new Set([...all.keys()].filter(isSaved).map(firstBranchOf));
    const doomed = [...all].filter(([name, { isCheckedOut }]) => {
      const unsaved = savedTasks.has(firstBranchOf(name))
        ? "not merged, but another attempt at its task is"
        : "not merged";
      const why = isCheckedOut ? "checked out" : isSaved(name) || isForced ? undefined : unsaved;
      if (why) cleaning.kept.push({ name, why });
      return !why;
    });
    await deleteBranches(repository, doomed);
    cleaning.removed.push(...doomed.map(([name]) => name));
  }
  return cleaning;
}

/** Those whose change a landing copied, where the checkout or the integration branch still holds that copy. */
async function branchesSavedAsCopies(
  repository: Repository,
  label: string,
  ledger: Ledger,
  branches: ReadonlyMap<string, Branch>,
): Promise<Set<string | undefined>> {
  const copies = new Map<string, string | undefined>();
  for (const entry of ledger.entries.values()) {
    const copy = copyOf(entry, branches.get(entry.branch ?? "")?.commit);
    if (copy) copies.set(copy, entry.branch);
  }
  for (const copy of await notMerged(repository, label, [...copies.keys()])) copies.delete(copy);
  return new Set(copies.values());
}
