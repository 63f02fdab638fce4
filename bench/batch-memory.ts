// Peak memory for 1,000 and for 10,000 tasks at one concurrency, and on resuming. Build first, then:
//   npx tsx bench/batch-memory.ts
import assert from "node:assert/strict";
import { jsonl, obedient } from "../test/batch/obedient.ts";
import type { SeenRequest } from "../test/support/model-requests.ts";
import { says } from "../test/support/model-server.ts";
import { inWorld, measure, printTable, rounded, succeed } from "./measure.ts";

// Each task reads 20 KB and answers with 4 KB, so keeping either would show.
const script = (request: SeenRequest) => (request.step === 0 ? obedient(request) : says("word ".repeat(800)));
const files = { "notes.txt": `${"x".repeat(79)}\n`.repeat(250) };

const rows: object[] = [];
for (const tasks of [1000, 10_000]) {
  await inWorld(script, { files }, async (world) => {
    const list = Array.from({ length: tasks }, (_, at) => ({ prompt: `Task ${at}\nRead {"file_path":"notes.txt"}` }));
    const file = world.write("../tasks.jsonl", jsonl(list));
    const batch = () => succeed(world, ["batch", file, "--concurrency", "50", "--out", "../results.jsonl"]);
    const [first, again] = [await measure(batch), await measure(batch)];
    assert.equal(world.read("../results.jsonl").split("\n").length - 1, tasks);
    rows.push({
      tasks,
      s: rounded(first.ms / 1000, 1),
      "peak MiB": first.peakMiB,
      "again: s": rounded(again.ms / 1000, 1),
      "again: peak MiB": again.peakMiB,
    });
  });
}
printTable(rows);
