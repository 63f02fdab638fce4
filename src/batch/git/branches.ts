import { rm } from "node:fs/promises";
import { join } from "node:path";
import { Fault } from "../../core/fault.ts";
import { slugOf } from "../task.ts";
import { type Repository, splitNul } from "./repository.ts";

/** Each new start of a task has its own branch, so that none overwrites earlier work. */
export const taskBranch = (label: string, taskId: string, round: number): string =>
  `runtime/${label}/${slugOf(taskId)}${round > 1 ? `.${round}` : ""}`;

/** The same for every start of one task. */
export const firstBranchOf = (branch: string): string => branch.replace(/\.\d+$/, "");

export const integrationBranch = (label: string): string => `runtime/${label}-landed`;

export interface Branch {
  commit: string;
  isCheckedOut: boolean;
}

/** A batch's branches by name: all of them, or those that a commit contains. */
export async function branchesOf(repository: Repository, label: string, within?: string): Promise<Map<string, Branch>> {
  const listed = await repository.changeWorktrees(() =>
    repository.git([
      "for-each-ref",
      "--format=%(refname:lstrip=2) %(objectname) %(if)%(worktreepath)%(then)out%(end)",
      ...(within ? [`--merged=${within}`] : []),
      `refs/heads/runtime/${label}`,
      `refs/heads/${integrationBranch(label)}`,
    ]),
  );
  const lines = listed.split("\n").filter(Boolean);
  return new Map(
    lines.map((line) => {
      const [name = "", commit = "", out] = line.split(" ");
      return [name, { commit, isCheckedOut: out === "out" }];
    }),
  );
}

export async function tipOf(repository: Repository, branch: string): Promise<string | undefined> {
  return (await repository.attempt(["rev-parse", "-q", "--verify", `refs/heads/${branch}`])).stdout.trim() || undefined;
}

export const contains = async (repository: Repository, tip: string, commit: string): Promise<boolean> =>
  (await repository.attempt(["merge-base", "--is-ancestor", commit, tip])).exitCode === 0;

/** Those of `commits` that neither the checkout nor the integration branch holds, be they still in the repository or not. */
export async function notMerged(repository: Repository, label: string, commits: string[]): Promise<Set<string>> {
  const list = async (...flags: string[]): Promise<Set<string>> => {
    const stdin = `${commits.join("\n")}\n`;
    return new Set(
      (await repository.git(["rev-list", "--ignore-missing", "--stdin", ...flags], { stdin })).split("\n"),
    );
  };
  const existing = await list("--no-walk");
  const outside = await list(`^${repository.head}`, `^refs/heads/${integrationBranch(label)}`);
  return new Set(commits.filter((commit) => outside.has(commit) || !existing.has(commit)));
}

/** Git keeps branches as paths, so one named `runtime` would fail every task at its very end. */
export async function checkRoomForBranches(repository: Repository): Promise<void> {
  if (!(await tipOf(repository, "runtime"))) return;
  throw new Fault("bad_input", `The branch "runtime" of ${repository.checkout} is in the way of branches runtime/….`, {
    remedy: "Rename it with git branch -m, or run in place with --isolation none.",
  });
}

export async function setBranch(repository: Repository, branch: string, commit: string): Promise<void> {
  // Only the batch's owner writes its branches, so a lock on one was left by a kill.
  await rm(join(repository.gitFolder, "refs/heads", `${branch}.lock`), { force: true }).catch(() => {});
  await repository.git(["update-ref", `refs/heads/${branch}`, commit]);
}

/** Deletes all or none, and none if one has moved since it was listed. */
export async function deleteBranches(repository: Repository, branches: readonly [string, Branch][]): Promise<void> {
  const stdin = branches.map(([name, { commit }]) => `delete refs/heads/${name} ${commit}\n`).join("");
  if (stdin) await repository.git(["update-ref", "--stdin"], { stdin });
}

export const filesChanged = async (repository: Repository, from: string, to: string): Promise<string[]> =>
  splitNul(await repository.git(["diff-tree", "-r", "-z", "--name-only", from, to]));

/** A task's work by its branch as it is now, since a reviewer may have added to it; with the branch gone, by its commit. */
export async function diffOfTask(
  repository: Repository,
  { base, branch, commit }: Record<"base" | "branch" | "commit", string>,
  isStat = false,
): Promise<string> {
  const tip = (await tipOf(repository, branch)) ?? commit;
  if (!(await contains(repository, tip, tip))) return "Its branch was deleted, and git has since dropped its commit.";
  return repository.git(["diff-tree", "-r", "-M", isStat ? "--stat" : "--patch", base, tip]);
}
