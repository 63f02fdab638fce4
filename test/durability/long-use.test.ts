import { readFileSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { History } from "../../src/journal/history.ts";
import { jobOf, task } from "../support/gates.ts";
import { journalOf, recordsOf } from "../support/journal.ts";
import { callsAll, says, startModel } from "../support/model.ts";
import { createWorld, until } from "../support/world.ts";

test("through compactions and restarts, a journal only grows, and holds each message once", async () => {
  const model = await startModel(({ tools }) => says(tools.length > 0 ? `reply-${model.requests.length}.` : "Summary"));
  const world = createWorld({ model });
  await world.run(["run", "first"]);
  const before = readFileSync(journalOf(world), "utf8");
  await world.run(["start", "--continue"], { input: "second\n/compact\nthird\n/compact\nfourth\n/compact\n" });

  expect(readFileSync(journalOf(world), "utf8").startsWith(before)).toBe(true);
  const records = recordsOf(world);
  expect(records.filter(({ type }) => type === "chain.compacted")).toHaveLength(3);
  // A turn's end repeats its own answer, and no other.
  const stored = JSON.stringify(records.filter(({ type }) => type !== "turn.ended"));
  expect(stored.match(/reply-\d+\./g)).toEqual(["reply-1.", "reply-2.", "reply-4.", "reply-6."]);
});

test("starting and listing read no further into an old journal than they need", async () => {
  const world = createWorld({ model: await startModel(() => says("Hello.")) });
  await world.run(["run", "huge"]);
  // Sparse, and one line of far more than a Buffer can hold.
  truncateSync(journalOf(world), 2 ** 36);
  expect(await world.run(["start"], { input: "new\n" })).toMatchObject({ status: 0, stdout: "Hello.\n" });
  expect((await world.json(["sessions"])).map(({ title }) => title)).toEqual(["new", "huge"]);
});

test("a host keeps nothing of subagents that have answered, nor of a session that its client has left", async () => {
  const model = await startModel((request) => {
    const job = jobOf(request);
    return request.step > 0 || job.length > 2 ? says("ok") : callsAll(task(`${job}a`), task(`${job}b`));
  });
  const world = createWorld({ model });
  const client = world.start(["start", "--json"]);
  client.send({ type: "prompt", text: "x" });
  const { sessionId } = await client.event("result");
  expect(new Set(model.requests.map(jobOf)).size).toBe(7);
  expect((await world.json(["status"])).agents.map(({ id }) => id)).toEqual([sessionId]);
  const history = new History();
  for (const record of recordsOf(world)) history.apply(record);
  expect([...history.agents.keys()]).toEqual([sessionId]);

  client.child.stdin.end();
  await client.exited;
  await until(async () => (await world.json(["status"])).agents.length === 0);
});
