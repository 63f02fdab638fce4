import { existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import { Fault } from "../../core/fault.ts";
import { oneLine } from "../../core/text.ts";
import type { Command, CommandResult, Environment } from "../../launcher/command.ts";
import type { Launcher } from "../../launcher/launcher.ts";

/** Nothing that an agent wrote may run, and a commit is on disk before the journal says so. */
const CONFIG = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.fsync=loose-object,reference",
  "core.quotePath=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "rerere.enabled=false",
  "submodule.recurse=false",
].flatMap((setting) => ["-c", setting]);

/** Set when we are called from a git hook; they would point every call at the user's own index. */
const LOCATING_VARIABLE = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|NAMESPACE)$/;
/** These run none of the user's filters or merge drivers, which might leave a process behind. */
const SELF_CONTAINED = new Set(["check-ignore", "commit-tree", "diff-tree", "rev-parse", "update-ref", "write-tree"]);
const TIMEOUT_MS = 15 * 60_000;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

export const withoutGitLocation = (env: Environment): Environment =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATING_VARIABLE.test(name)));

export interface GitHost {
  launcher: Pick<Launcher, "run">;
  env: Environment;
  owner: string;
}

export interface GitOptions {
  /** A worktree to work in. Its git folder is named, never found through a `.git` file that an agent can rewrite. */
  at?: { path: string; gitFolder: string };
  stdin?: string;
  /** A command that runs git, given as its last arguments. */
  through?: readonly string[];
}

export const gitFailed = (what: string, { stderr, stdout, timedOut }: CommandResult): Fault =>
  new Fault("git_failed", `git ${what} ${timedOut ? "timed out" : `failed: ${oneLine(stderr || stdout, 500)}`}`, {
    remedy: "Correct that, then run the same command again.",
  });

const commandOf = (args: readonly string[]): string => args.find((arg) => /^[a-z][a-z-]*$/.test(arg)) ?? "";

export const splitNul = (text: string): string[] => text.split("\0").slice(0, -1);

/** Finds the checkout that holds a folder, with no process, and looks at each folder once. */
export function checkoutFinder(): (folder: string) => string | undefined {
  const known = new Map<string, string | undefined>();
  return function find(folder: string): string | undefined {
    if (!known.has(folder)) {
      const parent = dirname(folder);
      known.set(folder, existsSync(join(folder, ".git")) ? folder : parent === folder ? undefined : find(parent));
    }
    return known.get(folder);
  };
}

/** Git folder → its queue. Adding a worktree reads all others, and fails on one that is half made or half gone. */
const worktreeQueues = new Map<string, LimitFunction>();

/** One of the user's checkouts. Nothing here changes its files, index, branch or configuration. */
export class Repository {
  readonly checkout: string;
  /** The git folder that all its worktrees share. */
  gitFolder = "";
  /** The commit that was checked out when the batch started. */
  head = "";
  private readonly host: GitHost;
  private identity?: Promise<string[]>;

  /** For plain git calls. `open` also finds its git folder and commit. */
  constructor(checkout: string, host: GitHost) {
    this.checkout = checkout;
    this.host = { ...host, env: { ...withoutGitLocation(host.env), LC_ALL: "C", GIT_TERMINAL_PROMPT: "0" } };
  }

  static async open(checkout: string, host: GitHost): Promise<Repository> {
    const repository = new Repository(checkout, host);
    const found = await repository.attempt(["rev-parse", "--path-format=absolute", "--git-common-dir", "HEAD"]);
    if (found.exitCode !== 0) {
      const why = found.stderr.includes("unknown revision") ? "it has no commit yet" : oneLine(found.stderr, 300);
      throw new Fault("bad_input", `Cannot make worktrees of ${checkout}: ${why}.`, {
        remedy: "Commit the files that tasks should start from, or run in place with --isolation none.",
      });
    }
    [, repository.gitFolder = "", repository.head = ""] = /^(.*)\n(\w+)\n$/s.exec(found.stdout) ?? [];
    return repository;
  }

  /** Runs git, and leaves its exit status to the caller. */
  attempt(args: readonly string[], { at, stdin, through = [] }: GitOptions = {}): Promise<CommandResult> {
    const location = at ? [`--git-dir=${at.gitFolder}`, `--work-tree=${at.path}`] : [];
    const argv = [...through, "git", "--no-optional-locks", ...CONFIG, ...location, ...args];
    const leavesNothing = SELF_CONTAINED.has(commandOf(args)) || args.includes("--no-checkout");
    return this.run({ argv, cwd: at?.path ?? this.checkout, stdin, leavesNothing });
  }

  /** In a process: thousands of unlinks here would hold up the main thread, and the journal's syncs behind them. */
  async removeFolder(path: string): Promise<void> {
    const { exitCode, stderr } = await this.run({ argv: ["rm", "-rf", "--", path], cwd: "/", leavesNothing: true });
    if (exitCode === 0) return;
    throw new Fault("git_failed", `Cannot remove ${path}: ${oneLine(stderr, 300)}`, { remedy: "Remove it yourself." });
  }

  private run(command: Pick<Command, "argv" | "cwd" | "stdin" | "leavesNothing">): Promise<CommandResult> {
    const { launcher, env, owner } = this.host;
    return launcher.run({ ...command, env, owner, timeoutMs: TIMEOUT_MS, maxOutputBytes: MAX_OUTPUT_BYTES });
  }

  /** Runs git, and gives its whole output less the last newline, or throws. */
  async git(args: readonly string[], options?: GitOptions): Promise<string> {
    const result = await this.attempt(args, options);
    const name = commandOf(args);
    if (result.omittedBytes > 0) throw gitFailed(name, { ...result, stderr: "it printed too much" });
    if (result.exitCode !== 0) throw gitFailed(name, result);
    return result.stdout.replace(/\n$/, "");
  }

  /** Flags for a call that makes a commit: none when the user has an identity. */
  author(): Promise<string[]> {
    this.identity ??= this.attempt(["-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"]).then(
      ({ exitCode }) => (exitCode === 0 ? [] : ["-c", "user.name=runtime", "-c", "user.email=runtime@localhost"]),
    );
    return this.identity;
  }

  changeWorktrees<T>(change: () => Promise<T>): Promise<T> {
    const queue = worktreeQueues.get(this.gitFolder) ?? pLimit(1);
    worktreeQueues.set(this.gitFolder, queue);
    return queue(change);
  }

  async hasUncommittedChanges(): Promise<boolean> {
    return (await this.git(["status", "--porcelain", "--untracked-files=no", "--ignore-submodules"])) !== "";
  }

  /** Those of these folders and files that a worktree would lack. */
  async notCommitted(paths: readonly string[]): Promise<string[]> {
    // Git reads them a line at a time.
    const inner = paths.filter((path) => path !== this.checkout && !/[\r\n]/.test(relative(this.checkout, path)));
    if (inner.length === 0) return [];
    const stdin = inner.map((path) => `${this.head}:${relative(this.checkout, path)}\n`).join("");
    const types = (await this.git(["cat-file", "--batch-check=%(objecttype)"], { stdin })).split("\n");
    return inner.filter((_, at) => types[at] !== "tree" && types[at] !== "blob");
  }
}
