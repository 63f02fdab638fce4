import { expect, test } from "vitest";
import { deferred } from "../../src/core/waiting.ts";
import { says, startModel } from "../support/model.ts";
import { createWorld, until } from "../support/world.ts";
import { BATCH, resultsOf, statusesOf, taskFile } from "./batches.ts";

test.each([
  ["a bad key", 401, { code: "invalid_api_key", message: "That key was revoked." }],
  ["a spent quota", 429, { code: "insufficient_quota", message: "No credit is left." }],
  ["endless refusals", 429, { message: "Slow down." }],
])("%s stops a batch promptly, with the provider's words, and it resumes", async (_, status, error) => {
  let [served, isMended] = [0, false];
  const model = await startModel(() => {
    if (served >= 10 && !isMended) return { status, body: { error } };
    served += 1;
    return says("Done.");
  });
  const settings = { limits: { modelRetries: 0 } };
  const world = createWorld({ model, files: { "tasks.jsonl": taskFile(60) }, settings });
  const stopped = await world.run([...BATCH, "--concurrency", "4"]);
  expect(stopped.status).toBe(1);
  expect(stopped.stdout + stopped.stderr).toContain(error.message);
  expect(model.requests.length).toBeLessThanOrEqual(10 + 2 * 4);
  expect([resultsOf(world).length, statusesOf(world)]).toEqual([60, ["done", "stopped"]]);

  isMended = true;
  expect((await world.run([...BATCH, "--concurrency", "4"])).status).toBe(0);
  expect(statusesOf(world)).toEqual(["done"]);
  // Replies that were on their way when the batch stopped may be asked for again.
  expect(served).toBeLessThan(60 + 4);
});

test("tasks that are refused or meet a failing server all finish, and each is served once", async () => {
  const troubles = [...Array(8).fill({ status: 429, headers: { "retry-after": "1" } }), { status: 503 }];
  const model = await startModel(() => troubles.shift() ?? says("Done."));
  const world = createWorld({ model, files: { "tasks.jsonl": taskFile(8) } });
  expect((await world.run(BATCH)).status).toBe(0);
  expect(model.requests).toHaveLength(9 + 8);
});

test("modelRequests caps a batch, and in the daemon a session is served while the batch holds all it may", async () => {
  const held = deferred();
  let [inFlight, peak] = [0, 0];
  const model = await startModel(async ({ prompt }) => {
    peak = Math.max(peak, ++inFlight);
    if (prompt.includes("Task")) await held.promise;
    inFlight -= 1;
    return says("Done.");
  });
  const settings = { concurrency: { modelRequests: 4 } };
  const world = createWorld({ model, files: { "tasks.jsonl": taskFile(20) }, settings });
  await world.run(["start", "--detach"]);
  const batch = world.start(BATCH);
  const endpoint = await until(async () =>
    (await world.json(["status"])).endpoints.find(({ queued }) => queued === 17),
  );
  expect(endpoint).toMatchObject({ inFlight: 3, cap: 4 });
  await until(() => inFlight === 3);
  expect(await world.run(["run", "Hello"])).toMatchObject({ status: 0, stdout: "Done.\n" });
  held.resolve();
  expect([(await batch.exited).status, peak]).toEqual([0, 4]);
});
