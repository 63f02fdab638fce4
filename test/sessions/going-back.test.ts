import { readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { recentSessions } from "../../src/journal/session-index.ts";
import { jobOf, never, task } from "../support/gates.ts";
import { journalOf } from "../support/journal.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld, until } from "../support/world.ts";

const edit = (file: string, from: string, to: string) => [
  "Edit",
  { file_path: file, old_string: from, new_string: to },
];

test("undo puts back the last turn's files, its subagents' too, and names what it cannot undo", async () => {
  const model = await startModel([
    callsAll(edit("a", "0", "1")),
    says("first"),
    callsAll(edit("a", "1", "2"), edit("a", "2", "3"), edit("mine", "0", "1"), edit("mixed", "0", "1"), task("child")),
    callsAll(edit("b", "0", "1"), ["Write", { file_path: "new", content: "x" }]),
    says("child done"),
    callsAll(["Bash", { command: "echo more >> mixed" }], ["Read", { file_path: "mixed" }], edit("mixed", "1", "2")),
    says("second"),
    says("third"),
  ]);
  const world = createWorld({ model, files: { a: "\ufeffv0\r\n", b: "0", mine: "0", mixed: "0\n" } });
  await world.run(["run", "--mode", "bypass", "one"]);
  await world.run(["run", "--mode", "bypass", "--continue", "two"]);
  world.write("mine", "my own work");
  const [{ id }] = await world.json(["sessions"]);

  const undone = await world.json(["undo", id], { env: { RUNTIME_MODEL: undefined, RUNTIME_API_KEY: undefined } });
  expect(undone).toEqual({
    restored: ["a", "b", "new"].map(world.path),
    alreadyBack: [],
    leftAlone: ["mine", "mixed"].map(world.path),
    commands: ["Bash(echo more >> mixed)"],
  });
  expect((await world.run(["undo", `${id}.9`])).status).toBe(2);
  const again = await world.run(["start", "--continue"], { input: "/undo\nthree\n" });
  expect(again.stderr).toMatch(/Already as they were.*new\nLeft alone.*mine.*effects remain.*echo more/s);
  expect(again.stderr).not.toContain("Put back");
  expect(["a", "b", "mine", "mixed"].map(world.read)).toEqual(["\ufeffv1\r\n", "0", "my own work", "2\nmore\n"]);
  expect(world.exists("new")).toBe(false);
  expect(
    model.requests
      .at(-1)
      .messages.at(-1)
      .text.match(/I undid|three/g),
  ).toEqual(["I undid", "three"]);
});

test("undo is refused while the session works", async () => {
  const model = await startModel(({ step }) => (step === 0 ? callsAll(edit("a", "0", "1")) : never()));
  const world = createWorld({ model, files: { a: "0" } });
  const { sessionId } = await world.start(["run", "--json", "--mode", "edits", "go"]).event("session.opened");
  await until(() => model.requests.length === 2);
  expect(await world.run(["undo", sessionId])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("still working"),
  });
  expect(world.read("a")).toBe("1");
});

test("rewinding forks the session before a prompt, and leaves the original whole", async () => {
  const model = await startModel(({ step }) => says(`answer ${step}`));
  const world = createWorld({ model });
  const { stdout, stderr } = await world.run(["start"], { input: "one\ntwo\nthree\n/rewind\n/rewind 2\nother\n" });
  expect(stderr).toMatch(/1 {2}one\n +2 {2}two\n +3 {2}three/);
  expect(stdout).toBe("answer 0\nanswer 1\nanswer 2\nanswer 1\n");
  expect(model.requests[3].messages.map(({ text }) => text.split("\n")[0])).toEqual(["one", "answer 0", "other"]);
  const [fork, original] = await world.json(["sessions"]);
  expect(await world.json(["rewind", fork.id])).toEqual(["one", "other"]);
  expect(await world.json(["rewind", original.id])).toEqual(["one", "two", "three"]);
  expect((await world.run(["rewind", original.id, "4"])).status).toBe(2);
});

test("prune deletes only what it was asked to, and nothing in use", async () => {
  const model = await startModel((request) => (jobOf(request) === "live" ? never() : says("ok")));
  const world = createWorld({ model });
  await world.run(["run", "old"]);
  await world.run(["run", "elsewhere"], { cwd: world.home });
  world.start(["run", "live"]);
  await until(() => model.requests.length === 3);
  const folder = join(world.state, "journals");
  for (const name of readdirSync(folder)) utimesSync(join(folder, name), 1, 1);
  await world.run(["run", "recent"]);

  expect((await world.run(["prune"])).status).toBe(2);
  expect(await world.json(["prune", "--older-than", "30", "--dry-run"])).toHaveLength(1);
  expect(readdirSync(folder)).toHaveLength(4);
  await world.run(["prune", "--older-than", "30"]);
  expect(recentSessions(world.state, world.project, 9).map(({ title }) => title)).toEqual(["recent", "live"]);
  expect(readdirSync(folder)).toHaveLength(3);
});

test("a replay runs the tools for real in another folder, with no model, and says when the recording runs out", async () => {
  const model = await startModel((request) => {
    if (request.step > 0) return says(`${jobOf(request)} done`);
    if (jobOf(request) === "parent") return callsAll(task("a"), task("b"));
    return calls("Write", { file_path: recorded.path(jobOf(request)), content: "made" });
  });
  const recorded = createWorld({ model });
  await recorded.run(["run", "--mode", "edits", "parent"]);
  const world = createWorld();
  const replay = ["--replay", journalOf(recorded), "--mode", "edits"];
  const { status, stdout, stderr } = await world.run(["start", ...replay], { input: "parent\nmore\n" });
  expect({ status, stdout }).toEqual({ status: 1, stdout: "parent done\n" });
  expect(stderr).toMatch(/replies come from a recording.*no further reply/s);
  expect([world.read("a"), world.read("b")]).toEqual(["made", "made"]);
  expect(readFileSync(journalOf(world), "utf8")).not.toContain(recorded.project);
  expect((await world.run(["run", "--replay", "missing.jsonl", "go"])).status).toBe(2);
});

test("/undo and /compact given as prompts are carried out in their turn, and never sent to the model", async () => {
  const write = calls("Write", { file_path: "made", content: "x" });
  const model = await startModel([write, says("Made."), { ...says("Summary."), usage: { inputTokens: 77 } }]);
  const world = createWorld({ model });
  const input = ["go", "/undo", "/compact"].map((text) => `${JSON.stringify({ type: "prompt", text })}\n`).join("");
  const client = world.start(["start", "--json", "--mode", "edits"], { input });
  expect([(await client.exited).status, world.exists("made")]).toEqual([0, false]);
  expect((await client.event("notice")).text).toContain("Put back 1 file");
  expect(await client.event("result", 2)).toMatchObject({ status: "done", usage: { inputTokens: 77 } });
});
