import { expect, test } from "vitest";
import { agentWith, toolset } from "./agent.ts";

test.each([
  ["an unknown tool", "read_file", {}, /no tool named "read_file".*Read, Write/],
  ["a missing argument", "Read", {}, /file_path: .*expected string/],
  ["a wrong type", "Read", { file_path: "f", limit: "ten" }, /limit: .*expected number/],
  ["an unknown argument", "Bash", { command: "rm *", cwd: "tmp" }, /takes command, timeout.*\n.*"cwd"/],
  ["a nested mistake", "TodoWrite", { todos: [{ content: "a", status: "done" }] }, /todos\.0\.status.*"pending"/],
  ["an unknown agent type", "Task", { description: "a", prompt: "b", subagent_type: "x" }, /"general-purpose"/],
  ["a NUL in a path", "Read", { file_path: "a\0" }, /NUL/],
  ["a system error", "Write", { file_path: "f".repeat(300), content: "" }, /name too long/],
])("%s goes back to the model", async (_name, tool, input, message) => {
  expect(await agentWith({ f: "" }).call(tool, input)).toEqual({ isError: true, text: expect.stringMatching(message) });
});

test("a malformed call and a filtered tool are answered, not run", () => {
  const call = { id: "1", name: "TodoRead", input: {} };
  const { caller } = agentWith();
  expect(toolset.prepare({ ...call, malformed: "Cut off." }, caller)).toEqual({ isError: true, text: "Cut off." });
  expect(toolset.filter((name) => name === "Read").prepare(call, caller).text).toMatch(/Yours are: Read\.$/);
});

test("null stands for an argument left out", async () => {
  expect(await agentWith({ f: "a" }).text("Read", { file_path: "f", offset: null, limit: null })).toBe("1\ta");
});

test("a long result is cut between characters, and says so", async () => {
  const { call, caller } = agentWith();
  caller.todos = [{ content: "😀".repeat(500), status: "pending" }];
  const { text } = await call("TodoRead", {}, { maxChars: 102 });
  expect(text).toMatch(/runtime cut \d+ characters/);
  expect([text.isWellFormed(), text.length < 150]).toEqual([true, true]);
});

test("a cancelled call rejects instead of answering", async () => {
  const reason = new Error("Stop.");
  const { call, world } = agentWith();
  await expect(call("Bash", { command: "touch f" }, { signal: AbortSignal.abort(reason) })).rejects.toBe(reason);
  expect(world.exists("f")).toBe(false);
});

test("all the specs fit their share of the prompt", () => {
  expect(Buffer.byteLength(JSON.stringify(toolset.specs))).toBeLessThan(5.3 * 1024);
});
