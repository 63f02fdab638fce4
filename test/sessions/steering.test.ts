import { expect, test } from "vitest";
import { gate, jobOf, never, task } from "../support/gates.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld, isRunning, until } from "../support/world.ts";

const times = (request, word: string) =>
  request.messages
    .map(({ text }) => text)
    .join("\n")
    .split(word).length - 1;
const lingering = (name: string) => [
  "Bash",
  { command: `echo $$ > ${name}.tmp; mv ${name}.tmp ${name}; exec sleep 600` },
];

test("messages sent during a turn reach the model at the next step, once and in order, even after its last", async () => {
  const [first, last] = [gate(), gate()];
  const model = await startModel(({ step }) => {
    if (step === 0) return first.opened.then(() => calls("TodoRead"));
    return step === 1 ? last.opened.then(() => says("early")) : says("late");
  });
  const client = createWorld({ model }).start(["start", "--json"]);
  client.send({ type: "prompt", text: "go" });
  await until(() => model.requests.length === 1);
  for (const text of ["alpha", "beta"]) client.send({ type: "steer", text });
  await client.event("steer.queued", 1);
  first.open();
  await until(() => model.requests.length === 2);
  expect(model.requests[1].messages.slice(-2)).toMatchObject([
    { role: "tool" },
    { text: expect.stringMatching(/^alpha\s+beta$/) },
  ]);
  client.send({ type: "steer", text: "gamma" });
  await client.event("steer.queued", 2);
  last.open();
  expect(await client.event("result")).toMatchObject({ answer: "late" });
  expect(["alpha", "beta", "gamma"].map((word) => times(model.requests[2], word))).toEqual([1, 1, 1]);

  client.send({ type: "steer", text: "with no turn running" });
  expect(await client.event("result", 1)).toMatchObject({ status: "done" });
});

test("an interrupt stops streams, commands, questions and subagents, and leaves a session that works", async () => {
  const model = await startModel((request) => {
    const job = jobOf(request);
    if (job === "streams") return never();
    if (job === "runs") return callsAll(lingering("pid"), ["Bash", { command: "echo > queued" }]);
    if (job === "asks") return calls("Bash", { command: "touch asked" });
    if (job === "other") return request.step === 0 ? callsAll(lingering("other")) : says("other done");
    return request.step === 0 ? callsAll(task("streams"), task("runs"), task("asks"), ["TodoRead", {}]) : says("next");
  });
  const world = createWorld({ model, settings: { permissions: { allow: ["Bash"], ask: ["Bash(touch:*)"] } } });
  const client = world.start(["start", "--json", "--mode", "edits"]);
  client.send({ type: "prompt", text: "parent" });
  await client.event("approval.requested");
  world.start(["start", "--mode", "bypass"], { input: "other\n" });
  await until(() => world.exists("pid") && world.exists("other") && model.requests.length === 5);
  client.send({ type: "interrupt" });
  expect(await client.event("result")).toMatchObject({ status: "interrupted" });
  expect(["pid", "other"].map((name) => isRunning(Number(world.read(name))))).toEqual([false, true]);
  expect(await world.json(["approvals"])).toEqual([]);

  client.send({ type: "prompt", text: "something else" });
  expect(await client.event("result", 1)).toMatchObject({ status: "done", answer: "next" });
  expect(model.requests.at(-1).results).toEqual(Array(4).fill(expect.stringContaining("interrupted")));
  expect([world.exists("queued"), world.exists("asked")]).toEqual([false, false]);
});

test.each(["with", "without"])("Ctrl-C cancels a run %s a daemon, resumably", async (daemon) => {
  const model = await startModel([callsAll(lingering("pid"), ["Bash", { command: "touch after" }]), says("ok")]);
  const world = createWorld({ model });
  if (daemon === "with") await world.run(["start", "--detach"]);
  const run = world.start(["run", "--mode", "bypass", "go"]);
  await until(() => world.exists("pid"));
  run.child.kill("SIGINT");
  expect((await run.exited).status).toBe(130);
  expect([isRunning(Number(world.read("pid"))), world.exists("after")]).toEqual([false, false]);
  expect((await world.run(["run", "--mode", "bypass", "--continue"])).stdout).toBe("ok\n");
  expect(model.requests[1].results[0]).toContain("outcome is unknown");
  expect(world.exists("after")).toBe(true);
});

test("a message that a hook is still screening at an interrupt is delivered, before the next prompt", async () => {
  const model = await startModel(() => (model.requests.length === 1 ? never() : says("ok")));
  const command = "if grep -q slowly; then touch screening; until [ -e go ]; do sleep 0.02; done; fi";
  const settings = { mode: "bypass", hooks: { UserPromptSubmit: [{ hooks: [{ type: "command", command }] }] } };
  const world = createWorld({ model, settings });
  const client = world.start(["start", "--json"]);
  client.send({ type: "prompt", text: "first" });
  await until(() => model.requests.length === 1);
  client.send({ type: "steer", text: "go slowly" });
  await until(() => world.exists("screening"));
  client.send({ type: "interrupt" });
  expect(await client.event("result")).toMatchObject({ status: "interrupted" });
  client.send({ type: "prompt", text: "second" });
  world.write("go", "");
  expect(await client.event("result", 1)).toMatchObject({ status: "done" });
  expect(model.requests[1].messages.map(({ text }) => text).join(" ")).toMatch(/^first.* ?go slowly\s+second$/s);
});
