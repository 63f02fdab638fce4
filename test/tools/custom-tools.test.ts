import { readFileSync, symlinkSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import calculator from "../../examples/calculator-tool.ts";
import { callsAll, says, startModel } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const repository = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const CALCULATOR = readFileSync(repository("examples/calculator-tool.ts"));

const MINE = `import { writeFileSync } from "node:fs";
import * as z from "zod";
const tool = (name: string, run: unknown) => ({ name, description: name, input: z.object({ text: z.string().default("hi") }), run });
export const stamp = tool("Stamp", async ({ text }, { cwd }) => (writeFileSync(cwd + "/stamp", text), { text: "Stamped." }));
export default [tool("Mute", () => console.log("noise")), tool("Read", () => ""), tool("no spaces", () => "")];`;

test("a project's modules load once it is trusted, and what is wrong with one costs only itself", async () => {
  const model = await startModel([
    says("None."),
    callsAll(
      ["Calculator", { expression: "2 * (3 + 4)" }],
      ["Calculator", { expression: "process.exit(1)" }],
      ["Calculator", { expression: 5 }],
      ["Stamp", {}],
      ["Mute", {}],
    ),
    says("Done."),
  ]);
  const modules = ["calc.ts", "mine.mts", "broken.ts", "missing.js"];
  const files = { "calc.ts": CALCULATOR, "mine.mts": MINE, "broken.ts": "export default {" };
  const world = createWorld({
    model,
    files: { ...files, ".runtime/settings.json": JSON.stringify({ tools: { modules } }) },
  });
  symlinkSync(repository("node_modules"), world.path("node_modules"));
  // The user's own relative path must not reach into a project.
  world.setSettings({ tools: { modules: ["calc.ts"] } });
  const run = ["run", "--mode", "bypass", "Work"];
  expect((await world.run(run)).stderr).toContain("Skipped: tools.modules");
  expect(model.requests[0].tools).not.toContain("Calculator");

  const { status, stdout, stderr } = await world.run([...run, "--trust"]);
  expect([status, stdout]).toEqual([0, "Done.\n"]);
  for (const notice of [
    /broken.ts is left out: .*Expected/,
    /missing.js is left out/,
    /Read in .* has that name/,
    /no spaces in .* name: expected/,
  ]) {
    expect(stderr).toMatch(notice);
  }
  expect(model.requests[2].results).toEqual([
    "14",
    'Unexpected "process".',
    expect.stringContaining("Correct its arguments"),
    "Stamped.",
    expect.stringContaining("neither a string nor"),
  ]);
  expect(world.read("stamp")).toBe("hi");
});

test("batch tasks and their subagents call them through the gate, in their own worktree", async () => {
  const model = await startModel(({ step, prompt }) => {
    if (step > 0) return says("Done.");
    if (prompt.startsWith("Help")) return callsAll(["Calculator", { expression: "2^10" }], ["Stamp", { text: "no" }]);
    return callsAll(
      ["Stamp", {}],
      ["Mute", {}],
      ["Task", { description: "Help", prompt: "Help", subagent_type: "researcher" }],
    );
  });
  const world = createWorld({ model, files: { "tasks.jsonl": '{"id":"one","prompt":"Work"}\n' } });
  world.commitAll();
  symlinkSync(repository("node_modules"), world.path("../node_modules"));
  const modules = [world.write("../calc.ts", CALCULATOR), world.write("../mine.ts", MINE)];
  world.setSettings({ tools: { modules }, permissions: { allow: ["Calculator", "Stamp"] } });
  await world.run(["batch", "tasks.jsonl", "--out", "../out.jsonl"]);
  expect(model.requests.slice(2).map(({ results }) => results)).toEqual([
    ["1024", expect.stringContaining("read-only")],
    ["Stamped.", expect.stringMatching(/^Denied/), "Done."],
  ]);
  expect([JSON.parse(world.read("../out.jsonl")).changedFiles, world.exists("stamp")]).toEqual([["stamp"], false]);
  expect(model.requests[0].tools).not.toContain("AskUserQuestion");
});

test("the calculator keeps the usual precedence, and refuses what is no expression", () => {
  const sums = {
    "1 - 2 - 3": "-4",
    "-2^2": "-4",
    "2^3^2": "512",
    "8/4/2": "1",
    "sqrt(16) + 1e2 % 7": "6",
    "2**-1": "0.5",
  };
  for (const [expression, value] of Object.entries(sums)) expect(calculator.run({ expression })).toBe(value);
  for (const expression of ["", "1 +", "(1", "1 2", "1/0", "constructor", "sqrt 4"]) {
    expect(() => calculator.run({ expression }), expression).toThrow();
  }
});

test("a daemon keeps a module's state until it, or a file that it imports, changes", async () => {
  const model = await startModel(({ step, results }) =>
    step === 0 ? callsAll(["ts", {}], ["mts", {}]) : says(results.join()),
  );
  const kinds = ["ts", "mts"];
  const world = createWorld({ model });
  const setWord = (word: string) => kinds.map((kind) => world.write(`word.${kind}`, `export const word = "${word}";`));
  const source = (kind: string) => `import { word } from "./word.${kind}";
    let calls = 0;
    export default { name: "${kind}", description: "Counts.", input: { type: "object" }, run: () => word + ++calls };`;
  world.setSettings({ tools: { modules: kinds.map((kind) => world.write(`tool.${kind}`, source(kind))) } });
  setWord("old");
  await world.run(["start", "--detach"]);
  const answer = async () => (await world.run(["run", "--mode", "bypass", "Work"])).stdout;
  expect([await answer(), await answer()]).toEqual(["old1,old1\n", "old2,old2\n"]);
  setWord("new");
  expect(await answer()).toBe("new1,new1\n");
});
