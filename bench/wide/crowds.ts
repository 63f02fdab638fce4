// Many agents at once: their memory, a session beside them, what they leave in a daemon, and more threads.
import assert from "node:assert/strict";
import type { ServerResponse } from "node:http";
import { availableParallelism } from "node:os";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { deferred } from "../../src/core/waiting.ts";
import { jsonl } from "../../test/batch/obedient.ts";
import type { SeenRequest } from "../../test/support/model-requests.ts";
import { calls, callsAll, says } from "../../test/support/model-server.ts";
import { eventsOf } from "../../test/support/model-streams.ts";
import { until, type World } from "../../test/support/scratch.ts";
import { inWorld, measure, percentile, rounded, startDaemon, succeed, usage } from "../measure.ts";
import { sourceText } from "./features.ts";

const files = { "part.ts": sourceText(25), "note.ts": sourceText(1) };

async function runBatch(world: World, tasks: number, concurrency = tasks) {
  const list = Array.from({ length: tasks }, (_, at) => ({ prompt: `Task ${at}` }));
  const file = world.write("../tasks.jsonl", jsonl(list));
  const summary = await succeed(world, ["batch", file, "--fresh", "--concurrency", `${concurrency}`, "--json"]);
  assert.equal(JSON.parse(summary).counts.done, tasks);
}

/** Each task reads 100 KB, and none is answered until all have sent theirs. */
function gathering(tasks: number) {
  const all = deferred();
  let waiting = 0;
  return async ({ prompt, step, results }: SeenRequest) => {
    if (!prompt.startsWith("Task")) return says("Hello.");
    const read = (offset: number): [string, object] => ["Read", { file_path: "part.ts", offset }];
    if (step === 0) return callsAll(...[1, 2, 3, 4].map(read));
    assert(results.join("").length >= 100_000);
    if (++waiting === tasks) all.resolve();
    return all.promise.then(() => says("Done."));
  };
}

export async function liveAgents() {
  const rows = [];
  for (const agents of [100, 1000]) {
    const { ms, cpuMs, peakMiB } = await inWorld(gathering(agents), { files }, (world) =>
      measure(() => runBatch(world, agents)),
    );
    rows.push({ agents, ms, "CPU ms": cpuMs, "peak MiB": peakMiB });
  }
  return rows;
}

export function idleDaemon() {
  return inWorld(gathering(1000), { files }, async (world) => {
    const rows = [];
    async function idle(when: string, seconds: number) {
      const { cpuMs } = await measure(() => sleep(seconds * 1000));
      rows.push({ when, "CPU ms": cpuMs, "MiB at its end": usage().mebibytes });
    }
    await startDaemon(world);
    await succeed(world, ["run", "Hello"]);
    await idle("2 s after one turn", 2);
    const { cpuMs } = await measure(() => runBatch(world, 1000));
    rows.push({ when: "1,000 live agents with 100 KB each", "CPU ms": cpuMs, "MiB at its end": usage().mebibytes });
    await idle("the next 35 s", 35);
    await idle("5 s more", 5);
    return rows;
  });
}

/** The model shares this process with the clock, so its own queue counts against the runtime. */
function turnsBeside(replyMs: number) {
  let [isOver, startedTasks] = [false, 0];
  async function script({ prompt, step, messages }: SeenRequest) {
    const read = calls("Read", { file_path: "note.ts", limit: 1 + (step % 20) });
    if (!prompt.startsWith("Task")) return messages.at(-1)?.role === "user" ? read : says("Seen.");
    if (step === 0) startedTasks++;
    await sleep(replyMs * (0.5 + Math.random()));
    return isOver ? says("Done.") : read;
  }
  return inWorld(script, { files }, async (world) => {
    async function turns() {
      const { child, send, exited } = world.start(["start", "--json"]);
      const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
      const times = [];
      for (let turn = 0; turn <= 40; turn++) {
        const startedAt = performance.now();
        send({ type: "prompt", text: "Look at the note" });
        let event: { type: string; answer?: string };
        do event = JSON.parse((await lines.next()).value);
        while (event.type !== "result");
        assert.equal(event.answer, "Seen.");
        // The first includes the client's start.
        if (turn > 0) times.push(performance.now() - startedAt);
        await sleep(30);
      }
      child.stdin.end();
      await exited;
      return [rounded(percentile(times, 0.5)), rounded(percentile(times, 0.95))] as const;
    }
    await startDaemon(world);
    const alone = await turns();
    const batch = runBatch(world, 500);
    await Promise.race([batch, until(() => startedTasks === 500)]);
    const beside = await turns();
    isOver = true;
    await batch;
    return {
      "ms a reply to the batch": replyMs,
      "alone: p50, p95 ms": alone.join(", "),
      "beside: p50, p95 ms": beside.join(", "),
      "added at p95": beside[1] - alone[1],
    };
  });
}

export const besideBatch = async () => [await turnsBeside(3000), await turnsBeside(500)];

export async function threads() {
  const reply = { text: "abc ".repeat(10_000), reasoning: "", calls: [], usage: null, chunkChars: 4 };
  // Written once, so that the model leaves the cores to the threads.
  let stream: Buffer;
  const script = (request: SeenRequest) => (response: ServerResponse) => {
    stream ??= Buffer.from(eventsOf({ ...reply, finish: "complete" }, request).join(""));
    response.writeHead(200, { "content-type": "text/event-stream" }).end(stream);
  };
  const rows = [];
  for (const workers of [1, 2, 4]) {
    const { ms, cpuMs, peakMiB } = await inWorld(script, { settings: { concurrency: { workers } } }, (world) =>
      measure(() => runBatch(world, 32, 16)),
    );
    const speedUp = rounded((rows[0]?.ms ?? ms) / ms, 2);
    rows.push({
      workers,
      cores: availableParallelism(),
      ms,
      "CPU ms": cpuMs,
      "peak MiB": peakMiB,
      "speed-up": speedUp,
    });
  }
  return rows;
}
