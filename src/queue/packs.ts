// Commits travel as git packs: a bundle's contents without its refs, so that whoever sends one can move no branch.
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { gitFailed, type Repository } from "../batch/git/repository.ts";
import { randomId } from "../core/ids.ts";
import { ensureStateFolder } from "../state/folders.ts";

/** The launcher carries only text, so packs pass through a file. */
async function withFile<T>(home: string, use: (file: string) => Promise<T>): Promise<T> {
  const file = join(ensureStateFolder(join(home, "queue")), `${randomId()}.pack`);
  return use(file).finally(() => rm(file, { force: true }));
}

/** All that `commits` hold and `known` do not. Nothing when that is over `maxBytes`. */
export function pack(
  repository: Repository,
  home: string,
  { commits, known, maxBytes }: { commits: readonly string[]; known: readonly string[]; maxBytes: number },
): Promise<Buffer | undefined> {
  return withFile(home, async (file) => {
    const made = await repository.attempt(["pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout"], {
      stdin: [...commits, ...known.map((commit) => `^${commit}`), ""].join("\n"),
      through: ["bash", "-o", "pipefail", "-c", `"$@" | head -c ${maxBytes + 1} >"$0"`, file],
    });
    const bytes = await readFile(file);
    if (bytes.length > maxBytes) return undefined;
    if (made.exitCode !== 0) throw gitFailed("pack-objects", made);
    return bytes;
  });
}

/** A task's few objects are checked, and stored loose as a local task's are. A whole history is kept as it is. */
export function unpack(repository: Repository, home: string, bytes: Buffer, what: "work" | "history"): Promise<void> {
  return withFile(home, async (file) => {
    await writeFile(file, bytes);
    const args = what === "work" ? ["unpack-objects", "-q", "--strict"] : ["index-pack", "--stdin"];
    await repository.git(args, { through: ["sh", "-c", 'exec "$@" <"$0"', file] });
  });
}

export const hasCommit = async (repository: Repository, commit: string): Promise<boolean> =>
  (await repository.attempt(["cat-file", "-t", commit])).stdout === "commit\n";

/**
 * A hash of the id of every object in these commits and their history. A commit's id is often public, but only someone
 * who holds all of that can list it.
 */
export function proofOf(repository: Repository, commits: readonly string[]): Promise<string> {
  // A partial clone knows the ids of the files that it has not fetched, and prints them after a question mark.
  const list = ["--no-replace-objects", "rev-list", "--objects", "--no-object-names", "--missing=print", "--stdin"];
  return repository.git(list, {
    stdin: commits.map((commit) => `${commit}^{commit}\n`).join(""),
    through: ["bash", "-o", "pipefail", "-c", `"$@" | tr -d '?' | sort | git hash-object --stdin`, "proof"],
  });
}

/** The arguments that make an empty repository which can hold this commit. */
export const initFor = (commit: string): string[] => [
  ...["init", "--quiet", "--template="],
  `--object-format=${commit.length === 40 ? "sha1" : "sha256"}`,
];
