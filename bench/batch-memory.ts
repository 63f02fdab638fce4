// The host's peak memory for 1,000 and for 10,000 tasks at one concurrency, and on resuming. Build first, then:
//   npx tsx bench/batch-memory.ts
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { jsonl, obedient } from "../test/batch/obedient.ts";
import { says, serveModel } from "../test/support/model-server.ts";
import { scratchWorld } from "../test/support/scratch.ts";

// Each task reads 20 KB and answers with 4 KB, so keeping either would show.
const model = await serveModel((request) => (request.step === 0 ? obedient(request) : says("word ".repeat(800))), {
  keepRequests: false,
});

async function measure(scratch: ReturnType<typeof scratchWorld>, args: string[]) {
  const startedAt = performance.now();
  const { child, exited } = scratch.start(args);
  let peakKiB = 0;
  const sampler = setInterval(() => {
    execFile("ps", ["-o", "rss=", "-p", String(child.pid)], (_, rss) => {
      peakKiB = Math.max(peakKiB, Number(rss));
    });
  }, 100);
  const { status, stdout, stderr } = await exited.finally(() => clearInterval(sampler));
  assert.equal(status, 0, stdout + stderr);
  return { seconds: Math.round((performance.now() - startedAt) / 100) / 10, mebibytes: Math.round(peakKiB / 1024) };
}

const rows = [];
for (const tasks of [1000, 10_000]) {
  const scratch = scratchWorld({ model });
  try {
    scratch.write("notes.txt", `${"x".repeat(79)}\n`.repeat(250));
    const list = Array.from({ length: tasks }, (_, at) => ({ prompt: `Task ${at}\nRead {"file_path":"notes.txt"}` }));
    const args = [
      "batch",
      scratch.write("../tasks.jsonl", jsonl(list)),
      "--concurrency",
      "50",
      "--out",
      "../results.jsonl",
    ];
    const first = await measure(scratch, args);
    const again = await measure(scratch, args);
    assert.equal(scratch.read("../results.jsonl").split("\n").length - 1, tasks);
    rows.push({
      tasks,
      s: first.seconds,
      "peak MiB": first.mebibytes,
      "again: s": again.seconds,
      "again: peak MiB": again.mebibytes,
    });
  } finally {
    await scratch.close();
  }
}
await model.close();
console.table(rows);
