import { realpathSync } from "node:fs";
import { basename } from "node:path";
import { Fault } from "../core/fault.ts";
import { oneLine } from "../core/text.ts";
import type { TaskResult } from "../journal/batch-records.ts";
import type { Crew } from "../orchestrator/crew.ts";
import type { Policy } from "../permissions/policy.ts";
import { ensureStateFolder } from "../state/folders.ts";
import { filesChanged, setBranch, taskBranch } from "./git/branches.ts";
import { Repository } from "./git/repository.ts";
import { share } from "./git/sharing.ts";
import { Worktree } from "./git/worktree.ts";
import { worktreesFolder } from "./identity.ts";
import type { Entry, Ledger } from "./ledger.ts";
import { inUnsafeSlot, type Site } from "./site.ts";
import { type CommandEnd, runUserCommand } from "./user-command.ts";

/** Makes the places where tasks work, and runs the user's own commands there: for the tasks, and again to land them. */
export class Workshop {
  private readonly repositories = new Map<string, Promise<Repository>>();

  constructor(
    private readonly crew: Crew,
    readonly label: string,
    readonly share: string[],
    /** For commands that are not the user's own: `setup` too runs in the sandbox, whatever the mode. */
    private readonly confinesAll = false,
  ) {}

  repository(checkout: string): Promise<Repository> {
    const { services, setup, id } = this.crew;
    const host = { launcher: services.launcher, env: setup.loaded.childEnv, owner: id };
    const opened = this.repositories.get(checkout) ?? Repository.open(checkout, host);
    this.repositories.set(checkout, opened);
    return opened;
  }

  /** Of a task's agent, whose id ends in a number, or for a purpose such as "landing". It may not exist yet. */
  async worktree(checkout: string, user: string): Promise<Worktree> {
    return this.worktreeNamed(checkout, this.nameFor(user));
  }

  /** Removes the worktrees that a kill left half made or half removed. Gives those that hold work. */
  async sweep(checkout: string, ledger: Ledger): Promise<Worktree[]> {
    const open = [...ledger.entries.values()].filter(({ progress }) => progress?.isPrepared);
    const needed = new Set([
      ...open.map(({ started }) => this.nameFor(started.agentId)),
      ...[...ledger.keptWorktrees].map((path) => basename(path)),
    ]);
    const kept = [];
    for (const name of await Worktree.namesIn(await this.repository(checkout), `${this.label}-`)) {
      const worktree = await this.worktreeNamed(checkout, name);
      if (needed.has(name)) kept.push(worktree);
      else await worktree.remove();
    }
    return kept;
  }

  /** Makes the site ready from nothing, holding the work of `commits`. Gives the commit that it then stands at. */
  async prepare(site: Site, commits: readonly string[]): Promise<string | undefined> {
    const { task, worktree } = site;
    if (!worktree) return this.setUp(site).then(() => undefined);
    // Setup needs the network, so it is not confined, and so must be over before anything that agents wrote arrives.
    const setsUpFirst = task.setup !== undefined && !this.confinesAll && (await this.policyAt(site).canConfine());
    const { head } = worktree.repository;
    const [first = head, ...rest] = setsUpFirst ? [head, ...commits] : commits;
    // A checkout is as heavy as a build, so hundreds at once would only slow each other.
    await inUnsafeSlot(this.crew, site, () => worktree.create(first, site.watch));
    await this.link(site);
    if (setsUpFirst) await this.setUp(site);
    for (const commit of rest) {
      const message = `Merge the work that ${oneLine(task.id, 60)} starts from`;
      const conflicts = await worktree.merge(commit, message, "--ff");
      if (conflicts.length === 0) continue;
      // Landing settles a conflict with the user's newer commits.
      if (commit === head) await worktree.abortMerge();
      else {
        throw new Fault("git_failed", `The work that it comes after conflicts in ${conflicts.join(", ")}.`, {
          remedy:
            'Put those tasks in order with "after". If it is with your own commits, land the batch and run it again.',
        });
      }
    }
    if (!setsUpFirst) await this.setUp(site);
    return rest.length === 0 && task.setup === undefined ? first : worktree.head();
  }

  /** What a policy must know of a worktree. */
  boundsOf(worktree: Worktree | undefined): Parameters<Policy["at"]>[1] {
    return (
      worktree && {
        checkout: worktree.repository.checkout,
        gitFolder: worktree.repository.gitFolder,
        shared: this.share,
      }
    );
  }

  async link({ worktree, task }: Site): Promise<void> {
    if (worktree) await share(worktree, this.share, task.cwd);
  }

  /** Runs the task's check, inside the sandbox where there is one. */
  async verify(site: Site): Promise<CommandEnd> {
    const script = site.task.verify;
    if (script === undefined) return {};
    const policy = this.policyAt(site);
    const sandbox = this.confinesAll || (await policy.canConfine()) ? policy : undefined;
    const end = await runUserCommand(this.crew, site, { name: "The check", script, sandbox });
    await site.worktree?.leaveOutNewFiles();
    return end;
  }

  /** Puts a task's work on its own branch, if it did any. */
  async branch(
    repository: Repository,
    { id, round }: Entry["started"],
    base: string,
    commit: string,
  ): Promise<Pick<TaskResult, "branch" | "changedFiles">> {
    if (commit === base) return { branch: null, changedFiles: [] };
    const branch = taskBranch(this.label, id, round);
    await setBranch(repository, branch, commit);
    return { branch, changedFiles: await filesChanged(repository, base, commit) };
  }

  private nameFor(user: string): string {
    return `${this.label}-${user.slice(user.lastIndexOf(".") + 1)}`;
  }

  private async worktreeNamed(checkout: string, name: string): Promise<Worktree> {
    const parent = realpathSync(ensureStateFolder(worktreesFolder(this.crew.services.home)));
    return new Worktree(await this.repository(checkout), parent, name);
  }

  private async setUp(site: Site): Promise<void> {
    const script = site.task.setup;
    if (script === undefined) return;
    const sandbox = this.confinesAll ? this.policyAt(site) : undefined;
    const { failure } = await runUserCommand(this.crew, site, { name: "Setup", script, sandbox });
    if (failure) throw new Fault("setup_failed", failure.error, { remedy: "", cause: failure.cause });
    await site.worktree?.leaveOutChanges();
  }

  private policyAt({ root, worktree }: Site): Policy {
    return this.crew.setup.policy.at(root, this.boundsOf(worktree));
  }
}
