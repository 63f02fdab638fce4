// Each batch gets a clone of its own on a worker, since its commands can read every object in it.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type GitHost, Repository } from "../../batch/git/repository.ts";
import { Fault } from "../../core/fault.ts";
import { ensureStateFolder } from "../../state/folders.ts";
import type { Board } from "../board.ts";
import { type Code, packOf } from "../messages.ts";
import { initFor, unpack } from "../packs.ts";
import type { Mirrors } from "./mirrors.ts";

/** Batches may take turns on a worker, and none should pay for a new clone at each turn. */
const MAX_IDLE_CLONES = 3;

/** The job would choose what a filter such as Git LFS fetches with the worker's credentials, and what it stored would stay here. */
const NO_FILTERS = "* -filter\n";

const keptMark = (checkout: string): string => join(checkout, ".git", "runtime-kept");

/** For a clone that holds work which did not reach the submitter. */
export const keepClone = (checkout: string): void => writeFileSync(keptMark(checkout), "");

interface Clone {
  repository: Repository;
  filled: Promise<void>;
  users: number;
}

export class Clones {
  private readonly folder: string;
  /** By batch and code, the latest used last. */
  private readonly clones = new Map<string, Clone>();

  /** `folder` is this process's alone. */
  constructor(
    folder: string,
    private readonly home: string,
    private readonly host: GitHost,
    private readonly mirrors: Mirrors,
  ) {
    this.folder = realpathSync(ensureStateFolder(folder));
    for (const path of readdirSync(this.folder).map((name) => join(this.folder, name))) {
      if (!existsSync(keptMark(path))) rmSync(path, { recursive: true, force: true });
    }
  }

  /** A checkout of a batch's commit, which stays until `release`. */
  async open(code: Code, board: Board): Promise<{ path: string; release(): void }> {
    const key = JSON.stringify([board.name, code]);
    const clone = this.clones.get(key) ?? this.make(code, board);
    this.clones.delete(key);
    this.clones.set(key, clone);
    clone.users++;
    const idle = [...this.clones].filter(([, { users }]) => users === 0);
    for (const [other, each] of idle.slice(0, -MAX_IDLE_CLONES)) this.remove(other, each);
    try {
      await clone.filled;
    } catch (error) {
      this.remove(key, clone);
      throw error;
    }
    return { path: clone.repository.checkout, release: () => void clone.users-- };
  }

  private make(code: Code, board: Board): Clone {
    const repository = new Repository(mkdtempSync(`${this.folder}/`), this.host);
    return { repository, filled: this.fill(repository, code, board), users: 0 };
  }

  private async fill(repository: Repository, code: Code, board: Board): Promise<void> {
    const { head, origin, shallow } = code;
    const gitFolder = join(repository.checkout, ".git");
    const bytes = await board.pack(packOf(code));
    if (!bytes) throw new Fault("queue_failed", "The queue no longer holds the batch's code.", { remedy: "" });
    await repository.git(initFor(head));
    mkdirSync(join(gitFolder, "info"), { recursive: true });
    writeFileSync(join(gitFolder, "info/attributes"), NO_FILTERS);
    if (shallow.length > 0) writeFileSync(join(gitFolder, "shallow"), `${shallow.join("\n")}\n`);
    if (origin) await this.mirrors.copy(origin, gitFolder);
    await unpack(repository, this.home, bytes, "history");
    await repository.git(["reset", "--quiet", "--hard", head]);
  }

  /** What cannot go now goes when the worker next starts. */
  private remove(key: string, clone: Clone): void {
    if (this.clones.get(key) !== clone) return;
    this.clones.delete(key);
    const { repository } = clone;
    if (!existsSync(keptMark(repository.checkout))) repository.removeFolder(repository.checkout).catch(() => {});
  }
}
