import { expect, test } from "vitest";
import { deferred } from "../../src/core/waiting.ts";
import { recordsOf } from "../support/journal.ts";
import { until } from "../support/world.ts";
import { obedient } from "./obedient.ts";
import { batchWorld } from "./support.ts";

/** The obedient model, holding back its replies until `open`. */
function gated() {
  const gate = deferred();
  return { open: gate.resolve, script: (request) => gate.promise.then(() => obedient(request)) };
}

const told = (world, text) => [
  ...new Set(
    world.model.requests
      .filter(({ messages }) => messages.some((m) => m.text?.includes(text)))
      .map(({ prompt }) => prompt[0]),
  ),
];

test("a detached batch can be paused, corrected, resumed, and cut short by one task", async () => {
  const { open, script } = gated();
  const tasks = ["a", "b", "c", "d"].map((id) => ({ id, prompt: `${id}\n$ touch ${id}` }));
  const world = await batchWorld(tasks, { script });
  const { id } = JSON.parse((await world.batch("--detach", "--concurrency", "3", "--json")).stdout);
  await until(() => world.model.requests.length === 3);

  await world.run(["cancel", "c"]);
  await until(() => world.model.requests.length === 4);
  await world.run(["pause", world.file]);
  open();
  await until(() => ["a", "b", "d"].every(world.exists));
  await Promise.all([world.run(["send", id, "For all"]), world.run(["send", "b", "For one"])]);
  expect(world.model.requests).toHaveLength(4);

  const attached = world.start(["attach", id]);
  await until(() => attached.output.stderr.includes("1/4 paused"));
  await world.run(["resume", id]);
  expect(await attached.exited).toMatchObject({ status: 1, stdout: expect.stringContaining("3 done, 1 stopped") });
  expect(told(world, "For one")).toEqual(["b"]);

  world.setTasks([...tasks, { id: "e", prompt: "e" }]);
  expect((await world.batch()).status).toBe(0);
  expect(told(world, "For all").sort()).toEqual(["a", "b", "c", "d", "e"]);
});

test("a second copy attaches, and Ctrl-C stops the batch so that it goes on from its last step", async () => {
  const { open, script } = gated();
  const prompt = "$ echo once >> log";
  const world = await batchWorld([{ id: "a", prompt }], {
    script: (request) => (request.step === 0 ? obedient(request) : script(request)),
  });
  const first = world.start(world.args());
  await until(() => world.model.requests.length === 2);
  const second = world.start(world.args("--out", "../copy.csv"));
  await until(() => second.output.stderr.includes("already running"));
  first.child.kill("SIGINT");
  expect(await Promise.all([first.exited, second.exited])).toMatchObject([{ status: 130 }, { status: 130 }]);
  expect(world.read("../copy.csv")).toContain('"a","stopped"');

  open();
  expect((await world.batch()).status).toBe(0);
  expect(world.read("log")).toBe("once\n");
  expect(world.model.requests.map(({ step }) => step)).toEqual([0, 1, 1]);
});

test("with --wait-for-approvals, one answer serves the equal questions of all tasks", async () => {
  const world = await batchWorld(["a", "b"].map((id) => ({ id, prompt: "$ echo x >> log" })));
  const batch = world.start(world.args("--mode", "ask", "--wait-for-approvals"));
  await until(() => batch.output.stderr.includes("2 questions"));
  const [group] = await world.json(["approvals"]);
  await world.run(["approve", group.id]);
  expect((await batch.exited).status).toBe(0);
  expect(world.read("log")).toBe("x\nx\n");
  expect(await world.json(["attach", world.file])).toMatchObject({ counts: { done: 2 } });
});

test("a correction that a UserPromptSubmit hook blocks is refused, and reaches no task and no journal", async () => {
  const { open, script } = gated();
  const command = "if grep -q password; then echo holds a secret >&2; exit 2; fi; echo screened";
  const settings = { hooks: { UserPromptSubmit: [{ hooks: [{ type: "command", command }] }] } };
  const world = await batchWorld([{ id: "a", prompt: "a" }], { script, settings });
  const batch = world.start(world.args());
  await until(() => world.model.requests.length === 1);
  for (const target of [world.file, "a"]) {
    const refused = await world.run(["send", target, "my password"]);
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("holds a secret") });
  }
  await world.run(["send", world.file, "Be brief"]);
  open();
  expect((await batch.exited).status).toBe(0);
  expect(world.model.requests.at(-1).messages.at(-1).text).toMatch(/Be brief.*screened/s);
  expect(JSON.stringify(recordsOf(world))).not.toContain("password");
});
