// Runs three batches that are each slow in one way, then again with the setting that the advice names. Where it names
// none, the second run doubles the task slots and tool pools, to see that none would have helped. Build first, then:
//   npx tsx bench/advice.ts
import assert from "node:assert/strict";
import { slowRuns } from "../test/stats/slow-runs.ts";
import { inWorld, rounded } from "./measure.ts";

type SlowRun = ReturnType<typeof slowRuns>[keyof ReturnType<typeof slowRuns>];

function run({ tasks, settings, script }: SlowRun, changes: { setting: string; value: number }[]) {
  return inWorld(script(), { settings, files: { "tasks.jsonl": tasks } }, async (world) => {
    for (const { setting, value } of changes) await world.run(["config", "set", setting, String(value)]);
    const summary = await world.json(["batch", "tasks.jsonl", "--mode", "bypass"]);
    assert.equal(summary.counts.done, summary.total);
    return { seconds: rounded(summary.durationMs / 1000, 1), ...summary.stats };
  });
}

const rows = [];
for (const [name, slow] of Object.entries(slowRuns(3))) {
  const { seconds, advice, limits } = await run(slow, []);
  console.log(`${name}: ${advice.text}`);
  const doubled = ["tasks", "safeTools", "unsafeTools"].map((pool) => ({
    setting: `concurrency.${pool}`,
    value: 2 * limits[pool],
  }));
  const then = await run(slow, advice.change ? [advice.change] : doubled);
  const change = advice.change ? `${advice.change.setting} ${advice.change.value}` : "slots and pools doubled";
  rows.push({ "slowed by": name, cause: advice.cause, "first s": seconds, change, "then s": then.seconds });
}
console.table(rows);
