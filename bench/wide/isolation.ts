// What a worktree and the sandbox add to a task that runs one command and one check.
import assert from "node:assert/strict";
import { jsonl, obedient } from "../../test/batch/obedient.ts";
import { jsonLines } from "../../test/support/scratch.ts";
import { copyRepository, inWorld, measure, rounded, succeed } from "../measure.ts";

const [FEW, MANY] = [4, 40];
const SETUPS = [
  ["none", "bypass"],
  ["none", "auto"],
  ["worktree", "bypass"],
  ["worktree", "auto"],
] as const;

export function isolation(repository: string) {
  return inWorld(obedient, {}, async (world) => {
    const files = copyRepository(world, repository).length;
    const rows = [];
    for (const [isolation, mode] of SETUPS) {
      const runs: { ms: number; cpuMs: number }[] = [];
      for (const count of [FEW, MANY]) {
        const names = Array.from({ length: count }, (_, at) => `new-${isolation}-${mode}-${count}-${at}`);
        const tasks = names.map((id) => ({ id, prompt: `$ echo Text > ${id}`, verify: `test -s ${id}` }));
        const file = world.write(`../${names[0]}.jsonl`, jsonl(tasks));
        const flags = ["--isolation", isolation, "--mode", mode, "--out", `${file}.out.jsonl`];
        runs.push(await measure(() => succeed(world, ["batch", file, ...flags])));
        const results = jsonLines(world.read(`${file}.out.jsonl`));
        // With no sandbox, `auto` denies the command, and the check fails.
        assert.equal(results.filter(({ status }) => status === "verified").length, count);
        if (isolation === "worktree") for (const { id, changedFiles } of results) assert.deepEqual(changedFiles, [id]);
      }
      // The difference between two sizes leaves out what a start costs.
      const each = (figure: "ms" | "cpuMs") =>
        rounded((Number(runs[1]?.[figure]) - Number(runs[0]?.[figure])) / (MANY - FEW));
      rows.push({
        files,
        isolation,
        sandbox: mode === "auto" ? "yes" : "no",
        [`${FEW} → ${MANY} tasks: ms`]: runs.map(({ ms }) => ms).join(" → "),
        "ms a task": each("ms"),
        "CPU ms a task": each("cpuMs"),
      });
    }
    return rows;
  });
}
