// Merges the successful branches, one by one, into an integration branch. The user's checkout is never touched.
import { Fault } from "../core/fault.ts";
import { oneLine } from "../core/text.ts";
import type { EventOf } from "../journal/records.ts";
import type { Crew } from "../orchestrator/crew.ts";
import { type Branch, branchesOf, contains, integrationBranch, setBranch } from "./git/branches.ts";
import type { Worktree } from "./git/worktree.ts";
import { copyOf, type Entry, type Ledger } from "./ledger.ts";
import { isSuccess } from "./result.ts";
import { inDependencyOrder } from "./task.ts";
import { Workshop } from "./workshop.ts";

export interface Landed {
  id: string;
  /** `merged` means by an earlier landing, or by the user. */
  status: "landed" | "merged" | "set aside" | "left out";
  reason?: string;
}

export interface Landing {
  branch: string;
  /** The repositories in which that branch holds something to merge. */
  checkouts: string[];
  tasks: Landed[];
}

type LandingEnd = Omit<Landed, "id"> & Pick<EventOf<"task.landed">, "copy">;

interface Options {
  /** In place of each task's own check. */
  verify?: string;
  signal: AbortSignal;
  onTask(landed: Landed): void;
}

/** Each merge that passes moves the branch, so a landing that is stopped goes on where it was. */
export async function landBatch(
  crew: Crew,
  ledger: Ledger,
  ids: readonly string[],
  options: Options,
): Promise<Landing> {
  const { label = "", share = [] } = ledger.started ?? {};
  const workshop = new Workshop(crew, label, share);
  const landing: Landing = { branch: integrationBranch(label), checkouts: [], tasks: [] };
  const entries = ids.flatMap((id) => ledger.entries.get(id) ?? []);
  const known = new Set(entries.map(({ started }) => started.id));
  const tasks = entries.map((entry) => {
    const { id, after } = entry.started;
    return { id, after: after?.filter((earlier) => known.has(earlier)), entry };
  });
  const landers = new Map<string, Lander>();
  // An earlier task that is not among `ids` is still to be redone.
  const pending = entries.flatMap(({ started }) => started.after ?? []).filter((id) => !known.has(id));
  const notLanded = new Map<string, Landed["status"]>(pending.map((id) => [id, "left out"]));
  try {
    for (const { id, entry } of inDependencyOrder(tasks)) {
      options.signal.throwIfAborted();
      const { checkout, after } = entry.started;
      const blocker = after?.find((earlier) => notLanded.has(earlier));
      // It builds on the work of those that it comes after, so it shares their fate.
      const fate = blocker === undefined ? undefined : notLanded.get(blocker);
      if (fate || !isSuccess(entry.status)) notLanded.set(id, fate ?? "left out");
      if (!isSuccess(entry.status) || checkout === undefined || !entry.branch) continue;
      const lander = landers.get(checkout) ?? (await Lander.open(workshop, ledger, checkout, crew.id));
      landers.set(checkout, lander);
      const { copy, ...end }: LandingEnd = (await lander.holds(entry))
        ? { status: "merged", copy: entry.landed?.copy }
        : fate
          ? { status: fate, reason: `It comes after ${blocker}, which did not land.` }
          : await lander.land(entry, options);
      const { status, reason } = end;
      // One that landed before its branch was deleted may be in the checkout as a squash.
      const mayBeSquashed = status === "left out" && !fate && entry.landed;
      if (reason && !mayBeSquashed) notLanded.set(id, status);
      else notLanded.delete(id);
      const isNewlyIn = status === "landed" || (status === "merged" && (entry.setAside || !entry.landed));
      if (isNewlyIn) crew.record(crew.id, { type: "task.landed", id, copy });
      if (status === "set aside") crew.record(crew.id, { type: "task.set_aside", id, reason: reason ?? "" });
      const landed = { id, ...end };
      await crew.journal.written();
      landing.tasks.push(landed);
      options.onTask(landed);
    }
  } finally {
    await crew.services.launcher.endOwnedBy(crew.id);
    for (const { worktree } of landers.values()) await worktree.remove();
  }
  for (const [checkout, { tip, worktree }] of landers)
    if (tip !== worktree.repository.head) landing.checkouts.push(checkout);
  return landing;
}

/** The integration branch of one repository. */
class Lander {
  static async open(workshop: Workshop, ledger: Ledger, checkout: string, batchId: string): Promise<Lander> {
    await workshop.sweep(checkout, ledger);
    const worktree = await workshop.worktree(checkout, "landing");
    const [{ repository }, { label }] = [worktree, workshop];
    const branch = integrationBranch(label);
    const branches = await branchesOf(repository, label);
    const existing = branches.get(branch);
    if (existing?.isCheckedOut) {
      throw new Fault("bad_usage", `${branch} is checked out, and landing would move it under you.`, {
        remedy: "Switch to another branch first.",
      });
    }
    const isAhead = existing && !(await contains(repository, repository.head, existing.commit));
    const tip = isAhead ? existing.commit : repository.head;
    return new Lander(workshop, worktree, batchId, branch, branches, tip);
  }

  private constructor(
    private readonly workshop: Workshop,
    readonly worktree: Worktree,
    private readonly owner: string,
    private readonly branch: string,
    private readonly branches: ReadonlyMap<string, Branch>,
    public tip: string,
  ) {}

  /** By its branch as it is now, since a reviewer may have added to it. */
  async holds(entry: Entry): Promise<boolean> {
    const now = this.branches.get(entry.branch ?? "")?.commit;
    const isIn = async (commit?: string): Promise<boolean> =>
      commit !== undefined && contains(this.worktree.repository, this.tip, commit);
    return (await isIn(now ?? entry.commit)) || isIn(copyOf(entry, now));
  }

  async land({ started, branch = "", base = "", landed }: Entry, { verify, signal }: Options): Promise<LandingEnd> {
    const { worktree, workshop, owner } = this;
    const commit = this.branches.get(branch)?.commit;
    if (!commit)
      return { status: "left out", reason: `Its branch was deleted${landed ? " after an earlier landing" : ""}.` };
    await (worktree.exists ? worktree.reset(this.tip) : worktree.create(this.tip));
    const message = `Land ${oneLine(started.id, 200)}`;
    const isCopied = await this.wouldBringMore(base, commit);
    const conflicts = await (isCopied
      ? worktree.copyChange(base, commit, message)
      : worktree.merge(commit, message, "--no-ff"));
    if (conflicts.length > 0)
      return { status: "set aside", reason: `It conflicts in ${oneLine(conflicts.join(", "), 300)}.` };
    const merged = await worktree.head();

    const task = { ...started, verify: verify ?? started.verify };
    if (task.verify !== undefined) {
      const site = { task, worktree, root: worktree.folderFor(task.cwd), owner, signal };
      if (task.setup === undefined) await workshop.link(site);
      else await workshop.prepare(site, [merged]);
      const { failure } = await workshop.verify(site);
      if (failure) return { status: "set aside", reason: failure.error };
    }
    await setBranch(worktree.repository, this.branch, merged);
    this.tip = merged;
    return { status: "landed", copy: isCopied ? { of: commit, as: merged } : undefined };
  }

  /** After a rebase or on another branch, a merge would also bring back commits that the task merely started from. */
  private async wouldBringMore(base: string, commit: string): Promise<boolean> {
    const { repository } = this.worktree;
    // A reviewer may have rebased the branch, so only what it still has of its base counts.
    if (!(await contains(repository, commit, base))) return false;
    return (
      (await repository.git(["rev-list", "-1", "--no-merges", base, `^${this.tip}`, `^${repository.head}`])) !== ""
    );
  }
}
