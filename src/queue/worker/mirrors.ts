// What a worker has fetched from each remote. No job sees these: it is given a copy of what its submitter proved to hold.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import { type GitHost, Repository } from "../../batch/git/repository.ts";
import { Fault, messageOf } from "../../core/fault.ts";
import { hashOf, oneLine } from "../../core/text.ts";
import { ensureStateFolder } from "../../state/folders.ts";
import type { Origin } from "../messages.ts";
import { initFor, proofOf } from "../packs.ts";

export class Mirrors {
  private readonly turns = new Map<string, LimitFunction>();

  /** `folder` is this process's alone. */
  constructor(
    private readonly folder: string,
    private readonly host: GitHost,
    private readonly report: (text: string) => void,
  ) {}

  /** Adds these commits and their history, and no other object, to a git folder. */
  async copy(origin: Origin, gitFolder: string): Promise<void> {
    const { url, commits, proof } = origin;
    const mirror = new Repository(ensureStateFolder(join(this.folder, hashOf(url).slice(0, 16))), this.host);
    const turn = this.turns.get(url) ?? pLimit(1);
    this.turns.set(url, turn);
    try {
      await turn(() => fetchInto(mirror, origin));
      if ((await proofOf(mirror, commits)) !== proof) throw new Error("the job does not prove that it holds them");
    } catch (error) {
      // The reason would tell the submitter what the remote has.
      this.report(`Took no commits from ${oneLine(url, 200)}: ${messageOf(error)}`);
      throw new Fault("queue_failed", `The worker could not use ${url}.`, { remedy: "Its own output says why." });
    }
    const stdin = commits.map((commit) => `${commit}\n`).join("");
    await mirror.git(["pack-objects", "--quiet", "--revs", "--delta-base-offset", `${gitFolder}/objects/pack/pack`], {
      stdin,
    });
  }
}

async function fetchInto(mirror: Repository, { url, commits }: Origin): Promise<void> {
  // Only this process uses the mirror, so any lock in it was left by a kill.
  for (const name of readdirSync(mirror.checkout)) if (name.endsWith(".lock")) rmSync(join(mirror.checkout, name));
  await mirror.git([...initFor(commits[0]), "--bare"]);
  // A branch lets the next fetch ask only for what is new. It can name nothing but a commit.
  await mirror.git(["fetch", "--quiet", "--no-tags", "--", url, ...commits.map((id) => `${id}:refs/heads/at/${id}`)]);
}
