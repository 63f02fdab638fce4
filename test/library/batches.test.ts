import { join } from "node:path";
import { expect, test } from "vitest";
import { jobOf } from "../support/gates.ts";
import { calls, says, startModel } from "../support/model.ts";
import { createWorld } from "../support/world.ts";
import { CHECKOUT, runNode, runProgram } from "./program.ts";

test("a batch's tasks ask, use the program's tool in their worktrees, and go on after an abort", async () => {
  const model = await startModel((request) =>
    request.step === 0 ? calls("Stamp", { name: jobOf(request).split(/\s/)[0] }) : says("Stamped"),
  );
  const world = createWorld({ model, files: { "readme.md": "" } });
  world.commitAll();
  const seen = await runProgram(
    world,
    async ({ createRuntime, fs }) => {
      const stamps = [];
      const stamp = {
        name: "Stamp",
        description: "Makes a file.",
        input: { type: "object", properties: { name: { type: "string" } } },
        run({ name }, { cwd }) {
          stamps.push(name);
          fs.writeFileSync(`${cwd}/${name}`, "");
          return "ok";
        },
      };
      const runtime = await createRuntime({ tools: [stamp], settings: { permissions: { ask: ["Stamp"] } } });
      const tasks = ["a", "b"].map((id) => ({ id, prompt: id }));
      const options = { verify: "test -f {{id}}", concurrency: 1 };
      const stop = new AbortController();
      let twice: string;
      const first = await runtime.batch(tasks, {
        ...options,
        signal: stop.signal,
        async onApproval({ input }) {
          if (input.name === "b") return new Promise(() => stop.abort());
          twice = await runtime.batch(tasks, options).catch((error) => error.code);
          return { decision: "once" };
        },
      });
      const ended = [];
      const second = await runtime.batch(tasks, {
        ...options,
        onApproval: () => ({ decision: "once" }),
        onEvent: (event) => event.type === "task.ended" && ended.push(event.result.id),
      });
      await runtime.close();
      return { first, twice, second, ended, stamps };
    },
    { imports: { fs: "node:fs" } },
  );

  expect(seen.first).toMatchObject({
    errorCode: "cancelled",
    results: [{ status: "verified" }, { status: "stopped" }],
  });
  expect(seen).toMatchObject({ twice: "busy", ended: ["b"], stamps: ["a", "b"] });
  expect(seen.second).toMatchObject({
    id: seen.first.id,
    counts: { verified: 2, stopped: 0 },
    results: ["a", "b"].map((id) => ({ id, answer: "Stamped", changedFiles: [id] })),
  });
  expect(world.git("ls-tree", "--name-only", seen.second.results[1].branch)).toBe("b\nreadme.md");
  expect(world.exists("a")).toBe(false);
});

test("the example script prints what its tasks report", async () => {
  const model = await startModel((request) => {
    const file = /Review (\S+),/.exec(request.prompt)[1];
    if (request.step === 0) return calls("Read", { file_path: file });
    const isBuggy = request.step === 1 && request.results[0].includes("<=");
    return isBuggy ? calls("Report", { file, line: 1, problem: "Off by one" }) : says("Reviewed");
  });
  const world = createWorld({ model, files: { "a.js": "i <= length\n", "b.js": "i < length\n" } });
  const script = [join(CHECKOUT, "node_modules/tsx/dist/cli.mjs"), join(CHECKOUT, "examples/batch-script.ts")];
  const { status, stdout, stderr } = await runNode(world, [...script, "a.js", "b.js"]);
  expect({ status, stdout }, stderr).toEqual({ status: 0, stdout: "a.js:1: Off by one\n" });
  expect(stderr).toContain("b.js done");
});
