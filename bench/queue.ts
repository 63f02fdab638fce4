// Throughput with 1, 2 and 4 workers on tasks that wait for a model, and what the queue costs for each task. Linux only.
// Usage: npx tsx bench/queue.ts [cost | scaling [MS_A_REPLY]]
import { setTimeout as sleep } from "node:timers/promises";
import { jsonl, obedient, write } from "../test/batch/obedient.ts";
import { launchWorker, serveRedis } from "../test/queue/redis.ts";
import { serveModel } from "../test/support/model-server.ts";
import { scratchWorld } from "../test/support/scratch.ts";
import { rounded, usage } from "./measure.ts";

const SLOTS = "4";

const endedCpuMs = () => usage().endedCpuMs;

/** Each task is two replies, a Write and a commit. With no workers, it is a local batch. */
async function measure(taskCount: number, workerCount: number, latencyMs: number) {
  const model = await serveModel((request) => sleep(latencyMs, obedient(request)), { keepRequests: false });
  const redis = await serveRedis(() => ["--appendonly", "yes"]);
  const world = scratchWorld({ model, files: { "README.md": "Hello\n" } });
  const workers = Array.from({ length: workerCount }, () =>
    launchWorker(redis.url, model, { flags: ["--concurrency", SLOTS] }),
  );
  try {
    world.commitAll();
    const tasks = Array.from({ length: taskCount }, (_, at) => ({
      id: `t${at}`,
      prompt: write(`${at}.txt`, "Text\n"),
    }));
    const file = world.write("../tasks.jsonl", jsonl(tasks));
    await Promise.all(workers.map(({ says }) => says("takes tasks")));
    const [startedAt, cpuBefore] = [performance.now(), endedCpuMs()];
    const done = await world.run([
      "batch",
      file,
      ...(workerCount > 0 ? ["--queue", redis.url] : ["--concurrency", SLOTS]),
    ]);
    const [seconds, cpuBetween] = [(performance.now() - startedAt) / 1000, endedCpuMs()];
    if (done.status !== 0) throw new Error(done.stdout + done.stderr);
    for (const { child } of workers) child.kill("SIGTERM");
    await Promise.all(workers.map(({ exited }) => exited));
    const workerMs = endedCpuMs() - cpuBetween;
    const info = redis.command("info");
    const stat = (name: string) => Number(new RegExp(`^${name}:(.*)`, "m").exec(info)?.[1]);
    const totals: Record<string, number> = {
      "submitter CPU ms": cpuBetween - cpuBefore,
      "worker CPU ms": workerMs,
      "Redis CPU ms": (stat("used_cpu_sys") + stat("used_cpu_user")) * 1000,
      "Redis commands": stat("total_commands_processed"),
      "Redis KiB": (stat("total_net_input_bytes") + stat("total_net_output_bytes")) / 1024,
      "wall ms": seconds * 1000,
    };
    return { seconds, totals };
  } finally {
    await Promise.all([world.close(), ...workers.map((worker) => worker.world.close()), model.close()]);
    await redis.close();
  }
}

if (process.argv[2] !== "cost") {
  const [taskCount, latencyMs] = [96, Number(process.argv[3] ?? 3000)];
  const counts = [1, 2, 4];
  // They mostly wait, so they run side by side, with their starts apart.
  const runs = await Promise.all(
    counts.map((workers, at) => sleep(at * 40_000).then(() => measure(taskCount, workers, latencyMs))),
  );
  const rows = runs.map(({ seconds }, at) => ({
    workers: counts[at],
    seconds: rounded(seconds, 2),
    "tasks a minute": rounded((taskCount * 60) / seconds, 2),
    speedUp: rounded(Number(runs[0]?.seconds) / seconds, 2),
  }));
  console.log(`${taskCount} tasks, ${SLOTS} at a time on each worker, ${latencyMs} ms a reply`);
  console.table(rows);
}

if (process.argv[2] !== "scaling") {
  const [few, many] = [20, 320];
  const rows: Record<string, object> = {};
  for (const [name, workers] of [
    ["local", 0],
    ["queue", 1],
  ] as const) {
    // The difference between two sizes leaves out what a start costs.
    const [small, large] = [await measure(few, workers, 0), await measure(many, workers, 0)];
    const each = Object.entries(large.totals).map(([key, total]) => [
      key,
      rounded((total - Number(small.totals[key])) / (many - few), 2),
    ]);
    rows[name] = Object.fromEntries(each.filter(([key]) => workers > 0 || !/Redis|worker/.test(String(key))));
  }
  console.log("For each task, with a model that answers at once");
  console.table(rows);
}
