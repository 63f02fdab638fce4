// Memory, time a step and journal size over one very long turn, then the cost of resuming it. Build first, then:
//   npx tsx bench/long-session.ts [steps]
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { journalOf } from "../test/support/journal.ts";
import { calls, says, serveModel } from "../test/support/model-server.ts";
import { scratchWorld } from "../test/support/scratch.ts";

const STEPS = Number(process.argv[2] ?? 5000);
const FILES = 50;
const files = Object.fromEntries(
  Array.from({ length: FILES }, (_, at) => [`${at}.txt`, `line of file ${at}\n`.repeat(120)]),
);

const rows: object[] = [];
let [step, compactions, contentBytes, partStartedAt] = [0, 0, 0, 0];
const mebibytes = (bytes: number) => Number((bytes / 2 ** 20).toFixed(1));

const model = await serveModel(
  ({ tools, results }) => {
    if (tools.length === 0) return says(`Summary ${++compactions}. ${"Some detail. ".repeat(100)}`);
    contentBytes += results.join("").length;
    if (step % (STEPS / 5) === 0 && step <= STEPS) {
      if (step > 0) {
        const msAStep = Number(((performance.now() - partStartedAt) / (STEPS / 5)).toFixed(1));
        const rssKiB = Number(execFileSync("ps", ["-o", "rss=", "-p", String(run.child.pid)]));
        const journalMiB = mebibytes(statSync(journalOf(world)).size);
        rows.push({
          step,
          compactions,
          msAStep,
          rssMiB: mebibytes(rssKiB * 1024),
          journalMiB,
          resultsMiB: mebibytes(contentBytes),
        });
      }
      partStartedAt = performance.now();
    }
    return step++ < STEPS ? calls("Read", { file_path: `${step % FILES}.txt` }) : says("Done.");
  },
  { keepRequests: false },
);
const world = scratchWorld({
  model,
  files,
  settings: { context: { maxTokens: 50_000 }, limits: { maxSteps: STEPS + 1 } },
});
const run = world.start(["run", "Read on"]);
try {
  const { status, stderr } = await run.exited;
  if (status !== 0 || model.problems.length > 0) throw new Error(model.problems[0] ?? stderr.slice(-500));
  console.table(rows);
  for (const args of [
    ["run", "A new session"],
    ["run", "--resume", (await world.json(["sessions"]))[0].id, "Once more"],
  ]) {
    const startedAt = performance.now();
    await world.run(args);
    console.log(
      `${args.length > 2 ? "A further turn of it" : "A turn of a new session"}: ${Math.round(performance.now() - startedAt)} ms`,
    );
  }
} finally {
  await Promise.all([world.close(), model.close()]);
}
