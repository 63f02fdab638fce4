// What a worker has fetched from each remote. No job sees these: it is given a copy of what its submitter proved to hold.
import { randomUUID } from "node:crypto";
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
    // An askpass program answers for any host. Empty, this turns off all three ways of naming one.
    const host = { ...this.host, env: { ...this.host.env, GIT_ASKPASS: "" } };
    const mirror = new Repository(ensureStateFolder(join(this.folder, hashOf(url).slice(0, 16))), host);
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

/** The job names the remote, so what git would offer to a made-up host, it would offer to one of the job's choosing. */
async function requireScopedCredentials(mirror: Repository, url: string): Promise<void> {
  const [scheme] = /^https?:\/\//.exec(url) ?? [];
  if (!scheme) return;
  const stranger = `${scheme}git@${randomUUID()}.invalid/a.git`;
  const header = await mirror.attempt(["config", "--get-urlmatch", "http.extraHeader", stranger]);
  if (header.stdout.trim()) throw new Error("git's http.extraHeader is for every host. Set http.URL.extraHeader.");
  const stdin = `url=${stranger}\n`;
  const login = await mirror.attempt(["-c", "credential.interactive=false", "credential", "fill"], { stdin });
  if (login.exitCode === 0)
    throw new Error("git's credential.helper answers for every host. Set credential.URL.helper.");
}

async function fetchInto(mirror: Repository, { url, commits }: Origin): Promise<void> {
  // Only this process uses the mirror, so any lock in it was left by a kill.
  for (const name of readdirSync(mirror.checkout)) if (name.endsWith(".lock")) rmSync(join(mirror.checkout, name));
  await mirror.git([...initFor(commits[0]), "--bare"]);
  await requireScopedCredentials(mirror, url);
  // A branch lets the next fetch ask only for what is new. It can name nothing but a commit.
  await mirror.git(["fetch", "--quiet", "--no-tags", "--", url, ...commits.map((id) => `${id}:refs/heads/at/${id}`)]);
}
