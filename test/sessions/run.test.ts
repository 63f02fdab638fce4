import { expect, test } from "vitest";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld, jsonLines, until } from "../support/world.ts";

test("a prompt runs to its end, with the answer alone on stdout and no process left", async () => {
  const model = await startModel([
    callsAll(["Grep", { pattern: "80" }], ["Read", { file_path: "ports.ts" }]),
    calls("Edit", { file_path: "ports.ts", old_string: "80", new_string: "443" }),
    calls("Bash", { command: "cat ports.ts" }),
    says("Moved."),
  ]);
  const world = createWorld({ model, files: { "ports.ts": "open(80);\n" } });
  const { status, stdout, stderr } = await world.run(["run", "--mode", "bypass", "Move to port 443"]);
  expect({ status, stdout }, stderr).toEqual({ status: 0, stdout: "Moved.\n" });
  expect(stderr).toContain("Edit(ports.ts)");
  expect(model.requests[3].results[0]).toContain("open(443)");
  expect((await world.run(["status"])).status).toBe(1);
  const [{ body }] = model.requests;
  expect(Buffer.byteLength(model.requests[0].system + JSON.stringify(body.tools))).toBeLessThan(8192);
});

test("unknown tools and bad arguments go back to the model", async () => {
  const model = await startModel([
    callsAll(["Open", {}], ["Read", { path: 1 }], ["Bash", '{"command":"touch x']),
    says("ok"),
  ]);
  const world = createWorld({ model });
  expect((await world.run(["run", "--mode", "bypass", "go"])).status).toBe(0);
  const [unknown, bad, cut] = model.requests[1].results;
  expect(unknown).toMatch(/Open.*Read/s);
  expect(bad).toContain("file_path");
  expect(cut).toContain("JSON");
  expect(world.exists("x")).toBe(false);
});

test("a piped prompt runs to its end, and an argument does not wait for an open stdin", async () => {
  const model = await startModel((request) => says(request.prompt.split("\n\n")[0]));
  const world = createWorld({ model });
  expect((await world.run(["run", "-"], { input: "two\nlines\n" })).stdout).toBe("two\nlines\n");
  expect((await world.start(["run", "argument"]).exited).stdout).toBe("argument\n");
});

test("a provider error is a failure on stderr and in the result, never an answer", async () => {
  const model = await startModel(() => ({ status: 400, body: { error: { message: "no such thing" } } }));
  const world = createWorld({ model });
  const plain = await world.run(["run", "go"]);
  expect(plain).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("no such thing") });
  const json = await world.run(["run", "--json", "go"]);
  expect(json).toMatchObject({ status: 1, stderr: expect.stringContaining("no such thing") });
  expect(jsonLines(json.stdout).at(-1)).toMatchObject({ type: "result", status: "failed", answer: "" });
});

test("the step limit stops a turn by name, and --continue goes on from there", async () => {
  const model = await startModel(({ step }) => (step < 4 ? calls("Glob", { pattern: `*.${step}` }) : says("Found.")));
  const world = createWorld({ model });
  const stopped = await world.run(["run", "--max-steps", "3", "--json", "go"]);
  expect(stopped).toMatchObject({ status: 1, stderr: expect.stringContaining("maxSteps") });
  expect(jsonLines(stopped.stdout).at(-1)).toMatchObject({
    status: "stopped",
    error: expect.stringContaining("maxSteps"),
  });
  expect(model.requests).toHaveLength(3);
  expect(await world.run(["run", "--continue"])).toMatchObject({ status: 0, stdout: "Found.\n" });
  expect(await world.run(["run", "--continue"])).toMatchObject({ status: 0, stdout: "Found.\n" });
  expect(model.requests.map(({ step }) => step)).toEqual([0, 1, 2, 3, 4]);
});

test("a model that repeats one call is warned, then stopped", async () => {
  const model = await startModel(() => calls("TodoRead", {}));
  const { status, stderr } = await createWorld({ model }).run(["run", "go"]);
  expect(status).toBe(1);
  expect(stderr).toContain("limits.maxRepeats");
  expect(model.requests).toHaveLength(11);
  expect(model.requests[6].messages.at(-1).text).toContain("repeated");
});

test("an answer cut by the output limit is continued and given whole", async () => {
  const model = await startModel([{ text: "one ", finish: "length" }, says("two")]);
  expect((await createWorld({ model }).run(["run", "go"])).stdout).toBe("one two\n");
});

test("bad usage and a missing model exit 2 and say what to do", async () => {
  const world = createWorld();
  const unset = await world.run(["run", "--json", "go"]);
  expect(unset).toMatchObject({ status: 2, stderr: expect.stringContaining("RUNTIME_MODEL") });
  expect(jsonLines(unset.stdout)).toMatchObject([{ type: "result", status: "failed" }]);
  expect(await world.run(["run"])).toMatchObject({ status: 2, stderr: expect.stringContaining("no prompt") });
  expect(await world.run(["rnu"])).toMatchObject({ status: 2, stderr: expect.stringContaining("Did you mean run") });
  expect(await world.run(["run", "--continue"])).toMatchObject({ status: 2 });
});

test("a recording or a project that is not what it should be exits 2", async () => {
  const world = createWorld({ files: { text: "hello\n" } });
  const runs = ["--replay=.", "--replay=text", "--project=text/below"].map((flag) => world.run(["run", flag, "go"]));
  expect((await Promise.all(runs)).map(({ status }) => status)).toEqual([2, 2, 2]);
});

test("a large answer reaches a slow reader whole, and a reader that leaves causes no error", async () => {
  const answer = "0123456789abcde\n".repeat(70_000);
  const model = await startModel(() => says(answer));
  const world = createWorld({ model });
  const slow = world.start(["run", "go"]);
  slow.child.stdout.pause();
  await until(() => slow.output.stderr.includes("tokens in"));
  slow.child.stdout.resume();
  expect((await slow.exited).stdout).toBe(`${answer}\n`);

  const gone = world.start(["run", "--json", "go"]);
  gone.child.stdout.destroy();
  expect(await gone.exited).toMatchObject({ status: 0, stderr: "" });
});

test("escape codes from a model or a tool are shown as text, live and in the log", async () => {
  const model = await startModel([calls("Read", { file_path: "\u001b[2J.txt" }), says("\u001b]0;title\u0007done")]);
  const world = createWorld({ model, files: { "\u001b[2J.txt": "\u001b[31mred" } });
  const live = await world.run(["run", "go"]);
  const [{ id }] = await world.json(["sessions"]);
  const log = await world.run(["log", id]);
  expect(log.stdout).toContain("\\u001b[31mred");
  expect(live.stdout + live.stderr + log.stdout).not.toContain("\u001b");
});

test("calls that come with no id each run once, and go back under ids of their own", async () => {
  const mark = (word: string) => ({ name: "Bash", args: { command: `echo ${word} | tee -a log` }, id: "" });
  const model = await startModel([{ calls: [mark("a"), mark("b")] }, { calls: [mark("c")] }, says("ok")]);
  const world = createWorld({ model });
  await world.run(["run", "--mode", "bypass", "go"]);
  expect(world.read("log")).toBe("a\nb\nc\n");
  const results = model.requests[2].body.messages.filter(({ role }) => role === "tool");
  expect(results.map(({ content }) => content)).toEqual(["a", "b", "c"]);
  expect(new Set(results.map(({ tool_call_id }) => tool_call_id)).size).toBe(3);
});

test("an idle limit of years is no limit, and a schema may have comments and trailing commas", async () => {
  const model = await startModel([says('{"count":1}')]);
  const files = { "schema.json": '\ufeff// Ours\r\n{ "type": "object", "required": ["count"], }', "bad.json": "{\n,}" };
  const world = createWorld({ model, files, settings: { limits: { modelIdleSeconds: 99_999_999, modelRetries: 0 } } });
  expect(await world.run(["run", "--schema", "schema.json", "go"])).toMatchObject({
    status: 0,
    stdout: '{"count":1}\n',
  });
  expect(await world.run(["run", "--schema", "bad.json", "go"])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/bad\.json.*line 2/),
  });
});
