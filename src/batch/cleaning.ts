import { existsSync } from "node:fs";
import type { Crew } from "../orchestrator/crew.ts";
import { branchesOf, deleteBranches, firstBranchOf, integrationBranch, notMerged } from "./git/branches.ts";
import type { Ledger } from "./ledger.ts";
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
    const copies = new Map(
      [...ledger.entries.values()].flatMap(({ branch = "", landed }) =>
        landed?.copy && landed.copy.of === all.get(branch)?.commit ? [[branch, landed.copy.as] as const] : [],
      ),
    );
    const lacking = await notMerged(repository, label, [...copies.values()]);
    const isCopied = (name: string): boolean => copies.has(name) && !lacking.has(copies.get(name) ?? "");
    const isSaved = (name: string): boolean =>
      merged.has(name) || isCopied(name) || Boolean(name !== integration && landed && landed.has(name));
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
