// Gets a repository's commit to the workers: by its remote where that has it, and through the queue where not.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Repository } from "../../batch/git/repository.ts";
import type { Board } from "../board.ts";
import { type Code, LIMITS, type Origin, packOf, Remote, tooLarge } from "../messages.ts";
import { pack, proofOf } from "../packs.ts";

export class Shipping {
  private code?: Promise<Code>;
  private usesRemote = true;

  constructor(
    readonly repository: Repository,
    private readonly board: Board,
    private readonly home: string,
  ) {}

  /** Resolves once workers can get it. */
  ready(): Promise<Code> {
    this.code ??= this.send();
    return this.code;
  }

  /** For when a worker could not get `failed`: Redis has lost the pack, or the remote is closed to that worker. */
  async sendAgain(failed: Promise<Code> | undefined): Promise<void> {
    const code = await failed;
    const isLost = !code || !(await this.board.hasPack(packOf(code)));
    if (failed !== this.code) return;
    if (!isLost) this.usesRemote = false;
    this.code = undefined;
  }

  private async send(): Promise<Code> {
    const { repository } = this;
    const { head, checkout, gitFolder } = repository;
    const shallow = wordsOf(await readFile(join(gitFolder, "shallow"), "utf8").catch(() => ""));
    const origin = this.usesRemote && shallow.length === 0 ? await this.origin() : undefined;
    const code = { head, origin, shallow };
    if (await this.board.hasPack(packOf(code))) return code;
    const bytes = await pack(repository, this.home, {
      commits: [head],
      known: origin?.commits ?? [],
      maxBytes: LIMITS.code,
    });
    if (!bytes) {
      const remedy = "Push the commit to a remote that every worker can fetch from, or run in a shallow clone.";
      throw tooLarge(`The code of ${checkout} that workers cannot fetch`, LIMITS.code, remedy);
    }
    await this.board.putPack(packOf(code), bytes);
    return code;
  }

  /** The remote, and the latest commits of our history that it is known to have. */
  private async origin(): Promise<Origin | undefined> {
    const { repository } = this;
    const names = wordsOf(await repository.git(["remote"]));
    const name = names.includes("origin") ? "origin" : names[0];
    if (name === undefined) return undefined;
    const given = await repository.git(["remote", "get-url", "--", name]);
    const url = given.replace(/^(https?:\/\/)[^/]*@/, "$1");
    if (!Remote.safeParse(url).success) return undefined;
    const unpushed = wordsOf(
      await repository.git(["rev-list", "--boundary", repository.head, "--not", `--remotes=${name}`]),
    );
    const shared = unpushed.filter((line) => line.startsWith("-")).map((line) => line.slice(1));
    const [first, ...rest] = unpushed.length === 0 ? [repository.head] : shared;
    if (first === undefined) return undefined;
    return { url, commits: [first, ...rest], proof: await proofOf(repository, [first, ...rest]) };
  }
}

const wordsOf = (text: string): string[] => text.match(/\S+/g) ?? [];
