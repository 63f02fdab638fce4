// How soon an interrupt takes hold, and what listing costs as sessions pile up. Build first, then:
//   npx tsx bench/sessions.ts [rounds]
import assert from "node:assert/strict";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { journalFile } from "../src/journal/format.ts";
import { noteSession } from "../src/journal/session-index.ts";
import { jobOf, task } from "../test/support/gates.ts";
import { calls, callsAll, serveModel } from "../test/support/model-server.ts";
import { isRunning, scratchWorld, until } from "../test/support/scratch.ts";
import { percentile, printTable } from "./measure.ts";

const ROUNDS = Number(process.argv[2] ?? 15);

/** The measures take turns, so that all meet the same load. */
async function timed(...measures: (() => Promise<number>)[]) {
  const times = measures.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, measure] of measures.entries()) times[at]?.push(Math.round(await measure()));
  }
  return times.map((all) => ({ medianMs: percentile(all, 0.5), worstMs: Math.max(...all) }));
}

/** Each job streams for ever, or runs a command that does not end by itself. */
async function interrupt(jobs: string[]) {
  let openStreams = 0;
  const model = await serveModel((request) => {
    const job = jobOf(request);
    assert(job);
    if (job === "parent") return callsAll(...jobs.map((each) => task(each)));
    const deaf = job.startsWith("deaf") ? "trap '' TERM; " : "";
    if (!job.startsWith("stream")) return calls("Bash", { command: `${deaf}sleep 600 & echo $! > ${job}; wait` });
    return (response) => {
      openStreams++;
      response.once("close", () => openStreams--).writeHead(200, { "content-type": "text/event-stream" });
      response.write('data: {"choices":[{"index":0,"delta":{"content":"word "}}]}\n\n');
    };
  });
  const world = scratchWorld({ model, settings: { mode: "bypass", concurrency: { unsafeTools: 16 } } });
  const commands = jobs.filter((job) => !job.startsWith("stream"));
  const pidOf = (job: string) => (world.exists(job) ? Number(world.read(job)) : 0);
  try {
    const [figures] = await timed(async () => {
      const client = world.start(["start", "--json"]);
      client.send({ type: "prompt", text: jobs.length === 1 ? jobs[0] : "parent" });
      await until(() => openStreams === jobs.length - commands.length && commands.every(pidOf));
      const ended = new Promise<number>((done) =>
        client.child.stdout.on("data", (text) => text.includes('"type":"result"') && done(performance.now())),
      );
      const sentAt = performance.now();
      client.send({ type: "interrupt" });
      const tookMs = (await ended) - sentAt;
      if (commands.map(pidOf).some(isRunning)) throw new Error("A command outlived the result.");
      client.child.stdin.end();
      await client.exited;
      if (openStreams > 0) throw new Error("A stream outlived its turn.");
      for (const job of commands) rmSync(world.path(job));
      return tookMs;
    });
    return figures;
  } finally {
    await Promise.all([world.close(), model.close()]);
  }
}

function listing(count: number) {
  const world = scratchWorld();
  mkdirSync(dirname(journalFile(world.state, "s-0")));
  for (let at = 0; at < count; at++) {
    const id = `s-${at.toString(16).padStart(10, "0")}`;
    writeFileSync(journalFile(world.state, id), "");
    for (const status of ["unfinished", "done"]) {
      noteSession(world.state, world.project, { id, title: `Session ${at}`, status, updatedAt: Date.now() });
    }
  }
  async function measure() {
    const startedAt = performance.now();
    if ((await world.json(["sessions"])).length !== Math.min(count, 20)) throw new Error("The list is wrong.");
    return performance.now() - startedAt;
  }
  return { measure, close: world.close };
}

const [few, many] = [listing(10), listing(10_000)];
const [ofFew, ofMany] = await timed(few.measure, many.measure).finally(() => Promise.all([few.close(), many.close()]));
const eight = (kind: string) => Array.from({ length: 8 }, (_, at) => `${kind}${at}`);
const timings = {
  "Interrupt a stream": await interrupt(["stream"]),
  "Interrupt a command": await interrupt(["command"]),
  "Interrupt a command that ignores SIGTERM": await interrupt(["deaf"]),
  "Interrupt 16 subagents": await interrupt([...eight("stream"), ...eight("command")]),
  "List 10 sessions": ofFew,
  "List 10,000 sessions": ofMany,
};
printTable(Object.entries(timings).map(([action, times]) => ({ action, ...times })));
