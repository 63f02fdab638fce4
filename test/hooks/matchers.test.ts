import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isMatchedBy } from "../../src/settings/hook-settings.ts";
import { SCALE, textOf } from "../support/oracles.ts";

const NAMES = ["Edit", "NotebookEdit", "Bash", "BashOutput", "mcp__db", "mcp__db__get", "code-reviewer", "reviewer"];
const matchedBy = (matcher: string) => NAMES.filter((name) => isMatchedBy(matcher, name));

test("a list matches its own names and no longer one, however it is spaced", () => {
  const gap = fc.constantFrom("|", ",", " | ", ", ", ",\t", "|\n");
  fc.assert(
    fc.property(fc.subarray(NAMES, { minLength: 1 }), gap, textOf([" ", "\t"], 2), (names, between, edge) => {
      expect(matchedBy(edge + names.join(between) + edge)).toEqual(names);
      expect(matchedBy(`${edge}*${edge}`)).toEqual(NAMES);
    }),
    { seed: 8, numRuns: 200 * SCALE },
  );
});

test("any other matcher picks the names that grep -E picks", () => {
  const part = fc.constantFrom("Edit", "Bash", "mcp__", "db", ".*", ".", "[A-Z]", "(Edit|get)", "(Output)?", "e+");
  const branch = fc
    .tuple(fc.constantFrom("", "^"), fc.array(part, { minLength: 1, maxLength: 2 }), fc.constantFrom(".*", "$"))
    .map((parts) => parts.flat().join(""));
  fc.assert(
    fc.property(fc.array(branch, { minLength: 1, maxLength: 2 }), (branches) => {
      const options = { input: NAMES.join("\n"), env: { PATH: process.env.PATH, LC_ALL: "C" } };
      const picked = spawnSync("grep", ["-E", branches.join("|")], options).stdout.toString();
      expect(matchedBy(branches.join("|"))).toEqual(picked.split("\n").slice(0, -1));
    }),
    { seed: 8, numRuns: 60 * SCALE },
  );
});
