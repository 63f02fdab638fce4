import { expect, test } from "vitest";
import { acquire, Pool } from "../../src/orchestrator/pools.ts";
import { gate, jobOf, never, task } from "../support/gates.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld, until } from "../support/world.ts";

const range = (count: number) => Array.from({ length: count }, (_, at) => at);
const fanOut = (count: number) => callsAll(...range(count).map((at) => task(`child ${at}`)));

/** Notes its start and end in `log`, and ends only once `go` exists. */
const HELD = "echo + >> log; until [ -e go ]; do sleep 0.02; done; echo - >> log";

function peakOf(log: string) {
  let [now, peak] = [0, 0];
  for (const mark of log.trim().split("\n")) {
    now += mark === "+" ? 1 : -1;
    peak = Math.max(peak, now);
  }
  return peak;
}

test.each([
  ["the user's unsafeTools", { user: 3, project: undefined, peak: 3 }],
  ["a project's smaller share", { user: 3, project: 2, peak: 2 }],
  ["not a project's larger one", { user: 3, project: 5, peak: 3 }],
])("commands of all agents keep to %s", async (_, { user, project, peak }) => {
  const model = await startModel((request) => {
    if (request.step > 0) return says("ok");
    return jobOf(request) === "parent" ? fanOut(7) : calls("Bash", { command: HELD });
  });
  const files = { ".runtime/settings.json": JSON.stringify({ concurrency: { unsafeTools: project } }) };
  const world = createWorld({ model, files, settings: { concurrency: { unsafeTools: user } } });
  const client = world.start(["start", "--mode", "bypass", "--trust", "--json"]);
  client.send({ type: "prompt", text: "parent" });
  const waits = () => client.events().filter(({ activity }) => activity?.detail === "unsafeTools");
  await until(() => new Set(waits().map(({ agent }) => agent)).size === 7 - peak);
  await until(() => world.exists("log") && peakOf(world.read("log")) === peak);
  world.write("go", "");
  await client.event("result");
  expect(peakOf(world.read("log"))).toBe(peak);
  expect(world.read("log").match(/-/g)).toHaveLength(7);
  expect(client.events().some(({ text }) => text?.includes("the daemon has 3"))).toBe(project === 5);
});

test("safe calls of one reply run together up to safeTools, and an unsafe one alone between them", async () => {
  const read = (name: string) => ["Read", { file_path: name }];
  const model = await startModel([
    callsAll(
      ...["a", "b", "c", "d", "e"].map(read),
      ["Edit", { file_path: "a", old_string: "old", new_string: "new" }],
      read("a"),
    ),
    says("ok"),
  ]);
  const files = Object.fromEntries([..."abcde"].map((name) => [name, `old ${name}`]));
  const world = createWorld({ model, files, settings: { concurrency: { safeTools: 2 } } });
  const run = world.start(["run", "--json", "--mode", "edits", "go"]);
  await run.exited;
  const marks = run
    .events()
    .flatMap(({ type, activity }) => (type === "tool.ended" ? "-" : activity?.kind === "tool" ? "+" : []));
  expect(run.events().filter(({ activity }) => activity?.detail === "safeTools")).toHaveLength(3);
  expect(marks.slice(0, 2)).toEqual(["+", "+"]);
  expect(marks.slice(-5)).toEqual(["-", "+", "-", "+", "-"]);
  const texts = model.requests[1].results.map((text) => /(old|new) \w/.exec(text)?.[0]);
  expect([...texts.slice(0, 5), texts[6]]).toEqual(["old a", "old b", "old c", "old d", "old e", "new a"]);
});

test.each(["subagents", "modelRequests"])("concurrency.%s limits what runs at once", async (key) => {
  const held = gate();
  let [now, peak] = [0, 0];
  const model = await startModel(async (request) => {
    if (jobOf(request) === "parent") return request.step === 0 ? fanOut(6) : says("ok");
    peak = Math.max(peak, ++now);
    await held.opened;
    now--;
    return says("done");
  });
  const run = createWorld({ model, settings: { concurrency: { [key]: 2 } } }).start(["run", "--json", "parent"]);
  await until(() => now === 2 && run.events().filter(({ activity }) => activity?.detail === key).length >= 4);
  held.open();
  expect((await run.exited).status).toBe(0);
  expect([peak, model.requests.length]).toEqual([2, 8]);
});

test("a batch cannot take a daemon's last slots, and a call that gives up in the queue takes none", async () => {
  const pool = new Pool(8, true);
  const giveUp = new AbortController();
  const take = (isInteractive: boolean) => acquire(pool.limitsFor(isInteractive), giveUp.signal, () => {});
  const batch = await Promise.all(range(7).map(() => take(false)));
  const queued = take(false);
  const session = await take(true);
  expect(pool.snapshot()).toEqual({ limit: 8, active: 8, queued: 1 });
  giveUp.abort(new Error("gave up"));
  await expect(queued).rejects.toThrow("gave up");
  for (const release of [...batch, session]) release();
  await until(() => pool.snapshot().active + pool.snapshot().queued === 0);
});

test("a batch's tasks spread evenly over all threads, also when one was already running", async () => {
  const model = await startModel((request) => (jobOf(request) === "first" ? says("Done.") : never()));
  const files = { "first.jsonl": '"first"\n', "rest.jsonl": '"held"\n'.repeat(9) };
  const world = createWorld({ model, files, settings: { concurrency: { workers: 3 } } });
  await world.run(["start", "--detach"]);
  await world.run(["batch", "first.jsonl"]);
  expect((await world.json(["status"])).workers.threads).toBe(1);
  await world.run(["batch", "rest.jsonl", "--detach"]);
  await until(() => model.requests.length === 10);
  const threads = (await world.json(["status"])).agents.map(({ threadId }) => threadId);
  expect([...new Set(threads)].map((id) => threads.filter((other) => other === id).length)).toEqual([3, 3, 3]);
});
