import { expect, test } from "vitest";
import { calls, says, startModel } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

test("approve refuses words that no model would see, and a question left with none", async () => {
  const model = await startModel([
    calls("Bash", { command: "mkdir made" }),
    calls("AskUserQuestion", { questions: [{ question: "Why?" }] }),
    says("Done"),
  ]);
  const world = createWorld({ model });
  const client = world.start(["start", "--json"]);
  client.send({ type: "prompt", text: "Go" });
  const call = await client.event("approval.requested");
  expect(await world.run(["approve", call.group, "but use pnpm"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no reply"),
  });
  await world.run(["deny", call.id, "Use pnpm"]);
  const { id } = await client.event("approval.requested", 1);
  for (const replies of [[], ["two", "words"]]) expect((await world.run(["approve", id, ...replies])).status).toBe(2);
  await world.run(["approve", id, "two words"]);
  const { sessionId } = await client.event("result");
  expect(model.requests.flatMap(({ results }) => results)).toEqual([
    "The user denied this call: Use pnpm",
    "Why?\nThe user: two words",
  ]);
  expect((await world.run(["log", sessionId])).stdout).toMatch(/Bash\(mkdir made\)\nApproval +denied: Use pnpm\nObs/);
});

test("a piped /rewind to no prompt ends the client with status 1, before the lines meant for the fork", async () => {
  const model = await startModel([says("One")]);
  const { status, stderr } = await createWorld({ model }).run(["start"], { input: "/rewind\none\n/rewind 7\nlater\n" });
  expect(stderr).toMatch(/no prompt to go back to yet.*has 1 prompt/s);
  expect([status, model.requests.length]).toEqual([1, 1]);
});
