import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { destinationOf } from "../../src/core/paths.ts";
import { gitFolderOf, isInertRepository } from "../../src/permissions/read-only/git-repository.ts";
import { SCALE, textOf } from "../support/oracles.ts";
import { createWorld } from "../support/world.ts";

function repositories() {
  const world = createWorld();
  function make(name: string, config = "") {
    for (const folder of ["objects", "refs"]) mkdirSync(world.path(`${name}/${folder}`), { recursive: true });
    world.write(`${name}/HEAD`, "ref: refs/heads/main\n");
    world.write(`${name}/config`, config);
  }
  const ask = (...args: string[]) =>
    spawnSync("git", args, { cwd: world.path("top"), env: world.env, encoding: "utf8" });
  return { world, make, ask };
}

test("a .git file leads to the folder that git finds by it, however it was saved", () => {
  const { world, make, ask } = repositories();
  const lead = fc.constantFrom(...Array(6).fill("gitdir: "), "gitdir:", "\ufeffgitdir: ", "gitdir:  ");
  const parts = fc.tuple(
    lead,
    fc.constantFrom("../", `${world.project}/`),
    textOf([..."a \t\r\né#\u2028"], 3),
    fc.constantFrom("", "\n", "\r\n", "\n\n", " \n"),
  );
  let found = 0;
  for (const [start, place, odd, end] of fc.sample(parts, { seed: 4, numRuns: 80 * SCALE })) {
    make(`g${odd}`);
    const text = `${start}${place}g${odd}${end}`;
    world.write("top/.git", text);
    const { status, stdout } = ask("rev-parse", "--absolute-git-dir");
    expect(isInertRepository(world.path("top")), JSON.stringify(text)).toBe(status === 0);
    if (status !== 0) continue;
    expect(destinationOf(gitFolderOf(world.path("top")))).toBe(stdout.slice(0, -1));
    found++;
  }
  expect(found).toBeGreaterThan(20);
});

test("a pointer that is not UTF-8 is not taken for the folder whose name it resembles", () => {
  const { world, make, ask } = repositories();
  make("\ufffd");
  make("live", "[core]\nfsmonitor = ./run\n");
  symlinkSync("live", Buffer.concat([Buffer.from(`${world.project}/`), Buffer.of(0xff)]));
  make("linked");
  world.write("linked/commondir", Buffer.from("../\xff\n", "latin1"));
  for (const name of ["\xff", "linked"]) {
    world.write("top/.git", Buffer.from(`gitdir: ../${name}\n`, "latin1"));
    expect([ask("config", "core.fsmonitor").stdout, isInertRepository(world.path("top"))]).toEqual(["./run\n", false]);
  }
});
