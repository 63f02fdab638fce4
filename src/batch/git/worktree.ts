// Every step here can be repeated after a kill at any instant. HEAD stays detached: a branch appears only with work on it.
import { existsSync, lstatSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Stopwatch } from "../../orchestrator/stopwatch.ts";
import { gitFailed, type Repository, splitNul } from "./repository.ts";

const removeAll = (path: string): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });

export class Worktree {
  readonly repository: Repository;
  readonly path: string;
  /** Git names it after the worktree's last path segment. */
  readonly gitFolder: string;

  /** `name` must be unique in the repository. Nothing is made yet. */
  constructor(repository: Repository, parent: string, name: string) {
    this.repository = repository;
    this.path = join(parent, name);
    this.gitFolder = join(repository.gitFolder, "worktrees", name);
  }

  /** The names, of those that start with `prefix`, that git has a whole or partial record of. */
  static async namesIn(repository: Repository, prefix: string): Promise<string[]> {
    const names = await readdir(join(repository.gitFolder, "worktrees")).catch(() => []);
    return names.filter((name) => name.startsWith(prefix));
  }

  get exists(): boolean {
    return existsSync(this.path) && existsSync(this.gitFolder);
  }

  /** Where a folder of the user's checkout is in this worktree. */
  folderFor(original: string): string {
    return join(this.path, relative(this.repository.checkout, original));
  }

  /** Replaces whatever an earlier try left. */
  async create(commit: string, watch?: Stopwatch): Promise<void> {
    const add = ["worktree", "add", "--quiet", "--no-checkout", "--detach", this.path, commit];
    // Our queue does not reach other processes, whose half-made worktree can still trip git for a moment.
    for (let tries = 1; ; tries++) {
      await this.remove();
      watch?.waitFor("git");
      const added = await this.repository.changeWorktrees(() => {
        watch?.goOn();
        return this.repository.attempt(add);
      });
      if (added.exitCode === 0) break;
      if (tries === 4) throw gitFailed("worktree add", added);
      await sleep(Math.random() * 100 * tries);
    }
    await this.git(["reset", "--quiet", "--hard"]);
  }

  /** For a worktree that a killed process was using. */
  async unlock(): Promise<void> {
    for (const name of await readdir(this.gitFolder)) {
      if (name.endsWith(".lock")) await removeAll(join(this.gitFolder, name));
    }
  }

  async remove(): Promise<void> {
    if (existsSync(this.path)) await this.repository.removeFolder(this.path);
    if (existsSync(this.gitFolder)) await this.repository.changeWorktrees(() => removeAll(this.gitFolder));
  }

  head(): Promise<string> {
    return this.git(["rev-parse", "HEAD"]);
  }

  /** Puts everything but ignored files back as it is in a commit. */
  async reset(commit: string): Promise<void> {
    await this.git(["reset", "--quiet", "--hard", commit]);
    await this.git(["clean", "-ffdq"]);
  }

  /** Gives the files that conflict; with any, the worktree needs a `reset`. */
  async merge(commit: string, message: string, kind: "--ff" | "--no-ff"): Promise<string[]> {
    const flags = ["--quiet", "--no-edit", "--no-gpg-sign", "--no-verify-signatures", "--no-autostash", kind];
    return this.conflictsOf("merge", [...flags, "--allow-unrelated-histories", "-m", message, commit]);
  }

  async abortMerge(): Promise<void> {
    await this.git(["merge", "--abort"]);
  }

  /** The same for the change from `base` to `commit` alone, as one new commit, without the history behind it. */
  async copyChange(base: string, commit: string, message: string): Promise<string[]> {
    const author = await this.repository.author();
    const change = await this.git([...author, "commit-tree", "-p", base, `${commit}^{tree}`], message);
    return this.conflictsOf("cherry-pick", ["--no-gpg-sign", "--keep-redundant-commits", change]);
  }

  /** After `setup`: what it changed is no part of the work, unless the agent goes on to change it. */
  async leaveOutChanges(): Promise<void> {
    this.leaveOut(await this.unstaged(true));
  }

  /** After a check: the same for the files that it added. What it corrected in others is needed to pass it. */
  async leaveOutNewFiles(): Promise<void> {
    this.leaveOut(await this.unstaged(false));
  }

  /** Stages the work so far, and gives the paths that git cannot take. */
  async stage(): Promise<string[]> {
    const leftOut = this.leftOut();
    const paths = (await this.unstaged(true)).filter((path) => leftOut.get(path) !== this.stampOf(path));
    // Not `git add`, which would run git inside any repository that the agent made here, with that one's settings.
    const isRefused = (path: string): boolean => path.endsWith("/") || path.includes("\ufffd");
    const stdin = paths.flatMap((path) => (isRefused(path) ? [] : `${path}\0`)).join("");
    if (stdin) await this.git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], stdin);
    return paths.filter(isRefused);
  }

  /** Commits the work on top of any commits that the agent made. `unsaved` is what would be lost with the worktree. */
  async commit(message: string, writtenFiles: readonly string[]): Promise<{ commit: string; unsaved: string[] }> {
    const unsaved = await this.stage();
    const tree = await this.git(["write-tree"]);
    const [head = "", headTree] = (await this.git(["rev-parse", "HEAD", "HEAD^{tree}"])).split("\n");
    const author = await this.repository.author();
    const commit = tree === headTree ? head : await this.git([...author, "commit-tree", "-p", head, tree], message);

    const written = writtenFiles.filter((file) => file.startsWith(`${this.path}/`) && existsSync(file));
    if (written.length > 0) {
      const stdin = written.map((file) => `./${relative(this.path, file)}\0`).join("");
      const ignored = await this.repository.attempt(["check-ignore", "-z", "--stdin"], { at: this, stdin });
      // It refuses a path inside a submodule, which no commit of ours holds either.
      const paths = splitNul(ignored.exitCode === 128 ? stdin : ignored.stdout);
      unsaved.push(...paths.map((path) => path.slice(2)));
    }
    if (existsSync(join(this.gitFolder, "modules"))) unsaved.push("(submodules)");
    return { commit, unsaved };
  }

  private git(args: readonly string[], stdin?: string): Promise<string> {
    return this.repository.git(args, { at: this, stdin });
  }

  private async conflictsOf(command: string, args: readonly string[]): Promise<string[]> {
    const ended = await this.repository.attempt([...(await this.repository.author()), command, ...args], { at: this });
    if (ended.exitCode === 0) return [];
    const conflicts = splitNul(await this.git(["diff-files", "-z", "--name-only", "--diff-filter=U"]));
    if (conflicts.length === 0) throw gitFailed(command, ended);
    return conflicts;
  }

  /** Changed paths come before new ones, so that a file can give way to a folder of its name. */
  private async unstaged(withTracked: boolean): Promise<string[]> {
    const kinds = withTracked ? ["--others", "--modified"] : ["--others"];
    const listed = splitNul(await this.git(["ls-files", "-z", "--exclude-standard", ...kinds]));
    return [...new Set(listed.reverse())];
  }

  private stampOf(path: string): string {
    try {
      const { ctimeNs, size } = lstatSync(join(this.path, path), { bigint: true });
      return `${ctimeNs}:${size}`;
    } catch {
      return "missing";
    }
  }

  private get leftOutFile(): string {
    return join(this.gitFolder, "runtime-left-out.json");
  }

  /** Path → its stamp when it was left out. */
  private leftOut(): Map<string, string> {
    return new Map(existsSync(this.leftOutFile) ? JSON.parse(readFileSync(this.leftOutFile, "utf8")) : []);
  }

  private leaveOut(paths: readonly string[]): void {
    if (paths.length === 0) return;
    const stamps = this.leftOut();
    for (const path of paths) stamps.set(path, this.stampOf(path));
    writeFileSync(`${this.leftOutFile}.new`, JSON.stringify([...stamps]));
    renameSync(`${this.leftOutFile}.new`, this.leftOutFile);
  }
}
