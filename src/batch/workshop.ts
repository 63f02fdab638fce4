import { realpathSync } from "node:fs";
import { basename } from "node:path";
import { Fault } from "../core/fault.ts";
import { maskedText, oneLine } from "../core/text.ts";
import type { TaskResult } from "../journal/batch-records.ts";
import type { Crew } from "../orchestrator/crew.ts";
import type { Stopwatch } from "../orchestrator/stopwatch.ts";
import type { Policy } from "../permissions/policy.ts";
import { ensureStateFolder } from "../state/folders.ts";
import { UNATTENDED } from "../tools/bash.ts";
import { filesChanged, setBranch, taskBranch } from "./git/branches.ts";
import { Repository, withoutGitLocation } from "./git/repository.ts";
import { share } from "./git/sharing.ts";
import { Worktree } from "./git/worktree.ts";
import { worktreesFolder } from "./identity.ts";
import type { CheckFailure, Entry, Ledger } from "./ledger.ts";

const MAX_OUTPUT_BYTES = 16 * 1024;
const ERROR_TAIL_CHARS = 1000;

/** One task's commands, and where they run. */
export interface Site {
  readonly task: Pick<Entry["started"], "id" | "cwd" | "setup" | "verify">;
  readonly worktree?: Worktree;
  /** The task's folder: in its worktree, if it has one. */
  readonly root: string;
  /** Owns the processes. */
  readonly owner: string;
  readonly signal: AbortSignal;
  /** Times the wait for a slot, apart from the work around it. */
  readonly watch?: Stopwatch;
  /** The end of what its latest successful command printed. */
  output?: string;
}

/** Makes the places where tasks work, and runs the user's own commands there: for the tasks, and again to land them. */
export class Workshop {
  private readonly repositories = new Map<string, Promise<Repository>>();

  constructor(
    private readonly crew: Crew,
    readonly label: string,
    private readonly share: readonly string[],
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
    const release = await this.crew.slot("unsafeTools", site.signal, () => site.watch?.waitFor("unsafeTools"));
    site.watch?.goOn();
    await worktree.create(first, site.watch).finally(release);
    await this.link(site);
    if (setsUpFirst) await this.setUp(site);
    for (const commit of rest) {
      const conflicts = await worktree.merge(commit, `Merge the work that ${oneLine(task.id, 60)} starts from`, "--ff");
      if (conflicts.length === 0) continue;
      throw new Fault("git_failed", `The work that it comes after conflicts in ${conflicts.join(", ")}.`, {
        remedy: 'Put those tasks in order with "after".',
      });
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
  async verify(site: Site): Promise<CheckFailure | undefined> {
    if (site.task.verify === undefined) return undefined;
    const failure = await this.run(
      site,
      "The check",
      site.task.verify,
      this.confinesAll || (await this.policyAt(site).canConfine()),
    );
    await site.worktree?.leaveOutNewFiles();
    return failure;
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
    if (site.task.setup === undefined) return;
    const failure = await this.run(site, "Setup", site.task.setup, this.confinesAll);
    if (failure) throw new Fault("setup_failed", failure.error, { remedy: "", cause: failure.cause });
    await site.worktree?.leaveOutChanges();
  }

  private policyAt({ root, worktree }: Site): Policy {
    return this.crew.setup.policy.at(root, this.boundsOf(worktree));
  }

  private async run(site: Site, what: string, script: string, isConfined: boolean): Promise<CheckFailure | undefined> {
    const { crew } = this;
    const { root, owner, signal, task } = site;
    const seconds = crew.setup.settings.limits.taskSeconds;
    const command = {
      argv: ["bash", "-c", script],
      cwd: root,
      env: { ...withoutGitLocation(crew.setup.loaded.childEnv), ...UNATTENDED },
      owner,
      timeoutMs: seconds * 1000,
      maxOutputBytes: MAX_OUTPUT_BYTES,
      mergesStderr: true,
    };
    const policy = this.policyAt(site);
    const release = await crew.slot("unsafeTools", signal, () => site.watch?.waitFor("unsafeTools"));
    site.watch?.goOn();
    try {
      const result = await crew.services.launcher.run(isConfined ? await policy.confine(command) : command, signal);
      const printed = maskedText(result.stdout, crew.setup.loaded.secrets).trim();
      if (result.exitCode === 0 && !result.timedOut) {
        site.output = printed.slice(-ERROR_TAIL_CHARS).toWellFormed() || undefined;
        return undefined;
      }
      const how = result.timedOut
        ? `${what} did not end within ${seconds} s (limits.taskSeconds)`
        : `${what} failed (${result.signal ?? `exit ${result.exitCode}`})`;
      const output = [printed, isConfined && policy.explainBlock(result)].filter(Boolean).join("\n");
      const tail = output.slice(-ERROR_TAIL_CHARS).toWellFormed();
      return {
        cause: [how, gistOf(output, root, task.id)].filter(Boolean).join(": "),
        error: tail ? `${how}: ${tail}` : `${how}.`,
        feedback: `${how}.\n\n$ ${script}\n${output || "[No output. Run its parts one by one to see which fails.]"}\n\nFix the cause, and do not weaken the check or the tests.`,
      };
    } finally {
      release();
    }
  }
}

/** The line that says most about a failure, less what differs from task to task, so that like failures group. */
function gistOf(output: string, root: string, taskId: string): string {
  const lines = output.split("\n").filter((line) => /\p{L}/u.test(line));
  const line = lines.find((text) => /error\b|not found|no such|denied/i.test(text)) ?? lines.at(-1) ?? "";
  const general = line.replaceAll(root, ".");
  return oneLine((taskId.length > 3 ? general.replaceAll(taskId, "…") : general).replace(/\b\d+(\.\d+)?/g, "N"), 120);
}
