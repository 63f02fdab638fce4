import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { API_KEY, CLI, createWorld, isRunning, until } from "../support/world.ts";

const RUN = ["run", "--mode", "bypass", "Work"];
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const edit = (old_string: string, new_string: string) => ["Edit", { file_path: "a.js", old_string, new_string }];

test("the calls of one reply take effect in order", async () => {
  const model = await startModel([
    callsAll(
      ["Bash", { command: "cd src" }],
      ["Bash", { command: "ls" }],
      ["Read", { file_path: "a.js" }],
      edit("one", "two"),
      edit("two", "three"),
      ["Grep", { pattern: "three" }],
      ["Write", { file_path: "a.js", content: "four\n" }],
      ["Bash", { command: "cat a.js missing" }],
      ["TodoWrite", { todos: [{ content: "Test it", status: "in_progress" }] }],
      ["TodoRead", {}],
    ),
    callsAll(...Array.from({ length: 40 }, (_, n) => ["Glob", { pattern: `{a.js,${n}}` }])),
    says("Done."),
  ]);
  const world = createWorld({ model, files: { "src/a.js": "one\r\n" } });
  const { status, stderr } = await world.run(RUN);
  expect([status, stderr]).toEqual([0, expect.not.stringContaining("Warning")]);
  expect(model.requests[1].results).toEqual([
    `[The shell is now in ${world.path("src")}.]`,
    "a.js",
    "1\tone",
    "Edited a.js (1 replacement).",
    "Edited a.js (1 replacement).",
    "a.js:1:three",
    "Rewrote a.js (1 line).",
    expect.stringMatching(/^four\r\ncat: missing: .*\n\[exit code 1\]$/),
    "Todo list saved: 0 of 1 completed.",
    "[in_progress] Test it",
  ]);
  expect(new Set(model.requests[2].results)).toEqual(new Set(["a.js"]));
});

test("odd files and output leave the next request valid, and a key is neither shown nor overwritten", async () => {
  const model = await startModel([
    callsAll(
      ["Read", { file_path: "dot.png" }],
      ["Read", { file_path: "page.png" }],
      ["Bash", { command: "printf '\\xff\\0'; env | cut -d= -f1" }],
      ["Read", { file_path: "config" }],
      ["Write", { file_path: "config", content: "key=[redacted key]\nmore=1\n" }],
    ),
    says("Done."),
  ]);
  const files = { "dot.png": Buffer.from(PNG, "base64"), "page.png": "<html>", config: `key=${API_KEY}\n` };
  const world = createWorld({ model, files });
  expect((await world.run(RUN)).status).toBe(0);
  const [, page, names, config, written] = model.requests[1].results;
  expect(page).toMatch(/page.png is (not a whole|named as an image)/);
  expect([names.includes("HOME"), names.includes("RUNTIME_API_KEY")]).toEqual([true, false]);
  expect(config).toBe("1\tkey=[redacted key]");
  expect(written).toMatch(/placeholder/);
  expect(world.read("config")).toBe(files.config);
});

test.each(["its end", "SIGKILL"])("no process outlives a run, after %s", async (how) => {
  const model = await startModel([
    callsAll(
      ["Bash", { command: "sleep 600 & echo $! $PPID >pids" }],
      ["Bash", { command: "trap '' TERM; echo $$ >>pids; touch job; sleep 600", run_in_background: true }],
    ),
    calls("Bash", {
      command: `until test -e job; do sleep 0.02; done; echo $$ >>pids; touch ready; ${how === "SIGKILL" ? "sleep 600" : ""}`,
    }),
    says("Done."),
  ]);
  const world = createWorld({ model });
  const { child, exited } = world.start(RUN, { input: "" });
  await until(() => world.exists("ready"));
  if (how === "SIGKILL") child.kill("SIGKILL");
  await exited;
  const pids = world.read("pids").trim().split(/\s+/).map(Number);
  expect(pids).toHaveLength(4);
  await until(() => !pids.some(isRunning));
});

test("a command whose launcher dies is of unknown outcome, and the next one runs", async () => {
  const model = await startModel([
    callsAll(["Bash", { command: "echo $PPID $$ >pids; exec sleep 600" }], ["Bash", { command: "touch f; echo next" }]),
    says("Done."),
  ]);
  const world = createWorld({ model });
  const { exited } = world.start(RUN, { input: "" });
  const [launcher, command] = (await until(() => world.exists("pids") && world.read("pids"))).split(" ").map(Number);
  process.kill(launcher, "SIGKILL");
  expect((await exited).status).toBe(0);
  expect(model.requests[1].results).toEqual([expect.stringMatching(/outcome is unknown/), "next"]);
  expect(isRunning(command)).toBe(false);
});

test.skipIf(lacks("bwrap", "--dev-bind", "/", "/", "true"))(
  "a full disk leaves the old content and nothing else, and the user and the model are told",
  async () => {
    const model = await startModel([
      callsAll(
        ["Read", { file_path: "f" }],
        ["Edit", { file_path: "f", old_string: "old", new_string: "x".repeat(100_000) }],
        ["Write", { file_path: "f", content: "x".repeat(100_000) }],
      ),
      says("Full."),
    ]);
    const { project, env } = createWorld({ model });
    const smallDisk = ["--dev-bind", "/", "/", "--size", "65536", "--tmpfs", project, "--chdir", project];
    const script = 'echo old >f; "$@" </dev/null; ls -A; cat f';
    const argv = [...smallDisk, "sh", "-c", script, "sh", process.execPath, CLI, ...RUN];
    const { stdout, stderr } = await promisify(execFile)("bwrap", argv, { env });
    expect(stdout).toBe("Full.\nf\nold\n");
    for (const told of [stderr, model.requests[1].results.join()]) expect(told.match(/disk is full/g)).toHaveLength(2);
  },
);

test.for(["bypass", "auto"])("in %s, a command can open its output by name", async (mode, { skip }) => {
  skip(mode === "auto" && lacks("bwrap", "--dev-bind", "/", "/", "true"));
  const command = "bash -c 'echo one > /dev/stderr; echo two | tee /dev/stdout'; touch made";
  const model = await startModel([calls("Bash", { command }), says("ok")]);
  await createWorld({ model }).run(["run", "--mode", mode, "go"]);
  expect(model.requests[1].results[0].trim()).toBe("one\ntwo\ntwo");
});

test("cat gives the same whether or not a process is started for it", async () => {
  const files = {
    plain: "\ufeffé\r\nx",
    latin: Buffer.from("caf\xe9", "latin1"),
    empty: "",
    big: "x\n".repeat(40_000),
    "sub/in": "in",
  };
  const names = [...Object.keys(files), "sub", "missing", "plain/", "sub/../plain"];
  const model = await startModel([
    callsAll(...names.map((name) => ["Bash", { command: `cat ${name}` }])),
    callsAll(...names.map((name) => ["Bash", { command: `cat '${name}'` }])),
    says("ok"),
  ]);
  await createWorld({ model, files }).run(RUN);
  expect(model.requests[1].results).toEqual(model.requests[2].results);
  expect(model.requests[1].results[0]).toContain("é");
});
