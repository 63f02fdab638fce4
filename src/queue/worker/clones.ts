// A worker's cached clones, and in each a checkout of every commit that a batch is working from.
import { existsSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import { type GitHost, Repository } from "../../batch/git/repository.ts";
import { Worktree } from "../../batch/git/worktree.ts";
import { Fault } from "../../core/fault.ts";
import { ensureStateFolder } from "../../state/folders.ts";
import type { Board } from "../board.ts";
import { type Code, packOf } from "../messages.ts";
import { unpack } from "../packs.ts";

interface Checkout {
  made: Promise<Worktree>;
  users: number;
}

export class Clones {
  private readonly folder: string;
  private readonly checkouts = new Map<string, Checkout>();
  private readonly turns = new Map<string, LimitFunction>();

  /** `folder` is this process's alone. */
  constructor(
    folder: string,
    private readonly home: string,
    private readonly host: GitHost,
  ) {
    this.folder = realpathSync(ensureStateFolder(folder));
    // A kill may have left a checkout half made.
    rmSync(join(this.folder, "checkouts"), { recursive: true, force: true });
  }

  /** The checkout of a batch's commit, which stays until `release`. */
  async open(code: Code, board: Board): Promise<{ path: string; release(): void }> {
    const name = `${code.repository}-${code.head}`;
    const turn = this.turns.get(code.repository) ?? pLimit(1);
    this.turns.set(code.repository, turn);
    const checkout = this.checkouts.get(name) ?? { made: turn(() => this.make(code, board, name)), users: 0 };
    this.checkouts.set(name, checkout);
    checkout.users++;
    const release = (): void => void checkout.users--;
    try {
      return { path: (await checkout.made).path, release };
    } catch (error) {
      if (this.checkouts.get(name) === checkout) this.checkouts.delete(name);
      throw error;
    }
  }

  private async make(code: Code, board: Board, name: string): Promise<Worktree> {
    for (const [other, { made, users }] of this.checkouts) {
      if (users === 0 && other.startsWith(code.repository) && this.checkouts.delete(other)) await (await made).remove();
    }
    const clone = new Repository(ensureStateFolder(join(this.folder, "clones", code.repository)), this.host);
    clone.gitFolder = clone.checkout;
    if (!existsSync(join(clone.checkout, "refs/heads/cached", code.head))) await this.fill(clone, code, board);
    await clone.changeWorktrees(() => clone.git(["worktree", "prune"]));
    const checkout = new Worktree(clone, ensureStateFolder(join(this.folder, "checkouts")), name);
    await checkout.create(code.head);
    return checkout;
  }

  private async fill(clone: Repository, code: Code, board: Board): Promise<void> {
    const { head, remote, shallow } = code;
    // Only this process uses the clone, so any lock in it was left by a kill.
    for (const name of readdirSync(clone.checkout)) if (name.endsWith(".lock")) rmSync(join(clone.checkout, name));
    await clone.git([
      "init",
      "--quiet",
      "--bare",
      "--template=",
      `--object-format=${head.length === 40 ? "sha1" : "sha256"}`,
    ]);
    if (shallow.length > 0) writeFileSync(join(clone.checkout, "shallow"), `${shallow.join("\n")}\n`);
    const bytes = await board.pack(packOf(code));
    if (!bytes) throw new Fault("queue_failed", "The queue no longer holds the batch's code.", { remedy: "" });
    if (remote) await clone.git(["fetch", "--quiet", "--no-tags", "--", remote.url, ...remote.commits]);
    await unpack(clone, this.home, bytes, "history");
    // The branch says that the commit is whole, and lets the next fetch ask only for what is new.
    await clone.git(["update-ref", `refs/heads/cached/${head}`, head]);
  }
}
