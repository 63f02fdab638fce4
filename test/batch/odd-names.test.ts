import { renameSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { branchesOf, filesChanged, firstBranchOf, setBranch, taskBranch } from "../../src/batch/git/branches.ts";
import { Repository } from "../../src/batch/git/repository.ts";
import { Worktree } from "../../src/batch/git/worktree.ts";
import { Launcher } from "../../src/launcher/launcher.ts";
import { SCALE, textOf } from "../support/oracles.ts";
import { createWorld } from "../support/world.ts";

const ODD = [..."ab1 \t\n\r\\\"'*?[:!#-~^@{.中😀\ufeff\u2028", ".lock", " blob", ":(top)"];
const sample = (seed: number, numRuns: number) =>
  [...new Set(fc.sample(textOf(ODD, 4), { seed, numRuns: numRuns * SCALE }))].filter((name) => !/^\.{0,2}$/.test(name));

async function open(folder: string) {
  const world = createWorld({ files: { ".gitignore": "*.log\n" } });
  world.commitAll();
  const [head, checkout] = [world.git("rev-parse", "HEAD"), join(world.root, folder)];
  renameSync(world.project, checkout);
  const launcher = new Launcher();
  onTestFinished(() => launcher.close());
  const repository = await Repository.open(checkout, { launcher, env: world.env, owner: "test" });
  expect(repository).toMatchObject({ head, gitFolder: join(checkout, ".git") });
  return { world, repository };
}

test("files of any name, in a checkout of any name, are committed, listed and found in conflict as themselves", async () => {
  const { world, repository } = await open(ODD.join(""));
  const names = sample(11, 100).sort();
  async function work(name: string) {
    const worktree = new Worktree(repository, world.root, name);
    await worktree.create(repository.head);
    const written = names
      .flatMap((file) => [file, `${file}.log`])
      .map((file) => world.write(join(worktree.path, file), name));
    return { worktree, ...(await worktree.commit("Work", written)) };
  }
  const [one, two] = [await work("one"), await work("two")];
  expect((await filesChanged(repository, repository.head, one.commit)).sort()).toEqual(names);
  expect(one.unsaved).toEqual(names.map((name) => `${name}.log`));
  await one.worktree.reset(one.commit);
  expect((await one.worktree.merge(two.commit, "Merge", "--ff")).sort()).toEqual(names);

  repository.head = one.commit;
  const inCheckout = (name: string) => join(repository.checkout, name);
  const lacking = names.filter((name) => !/[\r\n]/.test(name)).map((name) => inCheckout(`${name} no blob`));
  expect(await repository.notCommitted([...names.map(inCheckout), ...lacking])).toEqual(lacking);
});

test("a task of any id gets a branch of its own that git takes and lists again", async () => {
  const { world, repository } = await open("checkout");
  const ids = sample(12, 40);
  const branches = ids.map((id, at) => taskBranch("label", id, 1 + (at % 3)));
  for (const branch of branches) await setBranch(repository, branch, repository.head);
  await repository.git(["worktree", "add", "-q", join(world.root, "a b\nc"), branches[0]]);
  expect(await branchesOf(repository, "label")).toEqual(
    new Map(branches.map((name, at) => [name, { commit: repository.head, isCheckedOut: at === 0 }])),
  );
  expect(new Set(branches.map(firstBranchOf))).toEqual(new Set(ids.map((id) => taskBranch("label", id, 1))));
  expect(new Set(branches.map(firstBranchOf)).size).toBe(ids.length);
});
