import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isInertRepository } from "../../src/permissions/read-only/git-repository.ts";
import { SCALE } from "../support/oracles.ts";
import { createWorld } from "../support/world.ts";

/** For each key that can run a program, the values with which it does not. */
const HARMLESS = {
  "core.fsmonitor": /^(true|false)$/,
  "core.hookspath": /^hooks$/,
  "diff.external": /^(?!)/,
  "diff.x.textconv": /^(?!)/,
  "filter.x.clean": /^git-lfs clean -- %f$/,
  "include.path": /^(?!)/,
};
const SETTINGS = [
  ["[core]", "fsmonitor", "false"],
  ["[CORE]", "FsMonitor", "./run"],
  ["[core]", "hooksPath", "hooks"],
  ["[core]", "bare", "false"],
  ["[diff]", "external", "./run"],
  ['[diff "x"]', "textconv", "./run"],
  ["[diff.x]", "textconv", "./run"],
  ['[filter "x"]', "clean", "git-lfs clean -- %f"],
  ["[include]", "path", "more"],
  ['[branch "]path"]', "remote", "origin"],
  ["[user]", "name", "a"],
];
const often = (usual: string, ...others: string[]) => fc.oneof(fc.constant(usual), fc.constantFrom(...others));
const entry = fc
  .tuple(
    fc.constantFrom(...SETTINGS),
    often("\n\t", "", " ", "\r", "\r\n", " # note\n", "[a]\n", "\n\f", "\n; a \\\n"),
    often(" = ", "=", "\t=\t", " = \\\n", '=""', " =\r", "=\u00a0"),
    often(
      "\n",
      "\r\n",
      " \n",
      " ; note\n",
      "\\\n./run\n",
      '"x"\n',
      "\rx\n",
      "\u2028x\n",
      "\u00a0\n",
      "\ufeff\n",
      "\v\n",
    ),
  )
  .map(([[section, key, value], gap, equals, end]) => section + gap + key + equals + value + end);
const config = fc.tuple(often("", "\ufeff"), fc.array(entry, { minLength: 1, maxLength: 2 }));

test("in a repository that is taken for inert, git itself finds no setting that runs a program", () => {
  const world = createWorld({ files: { ".git/HEAD": "" } });
  let compared = 0;
  const property = fc.property(config, ([start, entries]) => {
    const file = world.write(".git/config", start + entries.flat().join(""));
    if (!isInertRepository(world.project)) return;
    const options = { cwd: world.home, env: world.env, encoding: "utf8" } as const;
    // A file that git refuses lists nothing, and runs nothing.
    const { stdout, status } = spawnSync("git", ["config", "--file", file, "--list", "--null"], options);
    const listed = status === 0 ? stdout.split("\0").map((pair) => pair.split(/\n(.*)/s)) : [];
    compared += listed.filter(([key]) => key in HARMLESS).length;
    expect(listed.filter(([key, value]) => HARMLESS[key]?.test(value) === false)).toEqual([]);
  });
  fc.assert(property, { seed: 5, numRuns: 600 * SCALE });
  expect(compared).toBeGreaterThan(30);
});
