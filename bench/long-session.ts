// Memory, time a step and journal size over one very long turn, then the cost of resuming it. Build first, then:
//   npx tsx bench/long-session.ts [steps]
import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { journalOf } from "../test/support/journal.ts";
import type { SeenRequest } from "../test/support/model-requests.ts";
import { calls, says } from "../test/support/model-server.ts";
import type { World } from "../test/support/scratch.ts";
import { inWorld, measure, printTable, rounded, succeed, usage } from "./measure.ts";

const STEPS = Number(process.argv[2] ?? 5000);
const FILES = 50;
const files = Object.fromEntries(
  Array.from({ length: FILES }, (_, at) => [`${at}.txt`, `line of file ${at}\n`.repeat(120)]),
);
const settings = { context: { maxTokens: 50_000 }, limits: { maxSteps: STEPS + 1 } };

const rows: object[] = [];
let world: World;
let [step, compactions, contentBytes, partStartedAt] = [0, 0, 0, 0];
const mebibytes = (bytes: number) => rounded(bytes / 2 ** 20, 1);

function script({ tools, results }: SeenRequest) {
  if (tools.length === 0) return says(`Summary ${++compactions}. ${"Some detail. ".repeat(100)}`);
  contentBytes += results.join("").length;
  if (step % (STEPS / 5) === 0 && step <= STEPS) {
    if (step > 0) {
      rows.push({
        step,
        compactions,
        "ms a step": rounded((performance.now() - partStartedAt) / (STEPS / 5), 1),
        "memory MiB": usage().mebibytes,
        "journal MiB": mebibytes(statSync(journalOf(world)).size),
        "results MiB": mebibytes(contentBytes),
      });
    }
    partStartedAt = performance.now();
  }
  return step++ < STEPS ? calls("Read", { file_path: `${step % FILES}.txt` }) : says("Done.");
}

await inWorld(script, { files, settings }, async (opened) => {
  world = opened;
  await succeed(world, ["run", "Read on"]);
  assert.equal(step, STEPS + 1);
  printTable(rows);
  const [{ id }] = await world.json(["sessions"]);
  async function turn(session: string, ...flags: string[]) {
    const { ms, cpuMs } = await measure(() => succeed(world, ["run", ...flags, "Once more"]));
    return { "a turn of": session, ms, "CPU ms": cpuMs };
  }
  printTable([await turn("a new session"), await turn("this one, resumed", "--resume", id)]);
});
