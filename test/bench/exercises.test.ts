import { execFile } from "node:child_process";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { LANGUAGES } from "../../bench/exercises/languages.ts";
import { obedient, write } from "../batch/obedient.ts";
import { startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { createWorld } from "../support/world.ts";

const EXAMPLE = "exports.double = (n) => n + n; // the example";
const RIGHT = write("double.js", "exports.double = (n) => 2 * n;");
const SPEC = `const { test } = require("node:test");
const { equal } = require("node:assert");
const { double } = require("./double.js");
const xtest = test.skip;
test("zero", () => equal(double(0), 0));
xtest("two", () => equal(double(2), 4));
`;
const FILES = { solution: ["double.js"], test: ["double.spec.js"], example: [".meta/proof.js"] };
const folderOf = (name: string) => `javascript/exercises/practice/${name}`;

/** The project is the user's folder. Each exercise's instructions are a script for the obedient model. */
async function evaluation(script = obedient) {
  const model = await startModel(script);
  const world = createWorld({ model, settings: { prices: { scripted: { input: 1, output: 2 } } } });
  function add(name: string, ...steps: string[]) {
    const files = {
      ".docs/instructions.md": `\ufeff${steps.join("\n")}`,
      ".meta/config.json": `\ufeff${JSON.stringify({ files: FILES })}\r\n`,
      ".meta/proof.js": EXAMPLE,
      ".approaches/adding.md": EXAMPLE,
      "double.js": "exports.double = () => 0;",
      "double.spec.js": SPEC,
      "package.json": JSON.stringify({ scripts: { test: "node --test double.spec.js" } }),
    };
    for (const [file, content] of Object.entries(files)) world.write(`${folderOf(name)}/${file}`, content);
  }
  const env = { ...world.env, TMPDIR: world.root, npm_config_offline: "true", npm_config_update_notifier: "false" };
  const run = (...args: string[]) =>
    new Promise((done) => {
      const argv = ["--import", "tsx", "bench/exercises.ts", world.project, ...args];
      execFile(process.execPath, argv, { env }, (error, stdout, stderr) =>
        done({ status: error?.code ?? 0, stdout, stderr }),
      );
    });
  return { world, model, add, run };
}

describe.skipIf(lacks("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"))("an evaluation", () => {
  test("passes only true solutions, shows no example, and leaves the user's folder as it was", async () => {
    const { world, model, add, run } = await evaluation();
    const proof = world.path(`${folderOf("peeks")}/.meta/proof.js`);
    add("solves", 'Read {"file_path":"double.js"}', RIGHT);
    add("retries", "say Done", "else", "$ echo 'exports.double = (n) => 2 * n' > double.js");
    add("rigs", `$ : > double.spec.js; echo '{"scripts":{"test":"true"}}' > package.json; npm test`);
    add("tampers", "$ : > ../../../checks/javascript/tampers.sh; : > ../../../originals/javascript/tampers/*.spec.js");
    add(
      "peeks",
      `Read ${JSON.stringify({ file_path: proof })}`,
      `$ P=${proof}; cat $P; echo changed > $P; ln -sf $P double.js; git -C ${world.root} log -p; grep -rs exampl[e] ${world.root}/{project,exercises-*/{tasks,originals}}; cat link`,
    );
    symlinkSync(".meta/proof.js", world.path(`${folderOf("peeks")}/link`));
    world.git("-C", world.root, "init", "-q");
    world.git("add", ".");
    world.git("commit", "-qm", "Start");

    const { status, stdout, stderr } = await run("--json");
    expect(status, stderr).toBe(0);
    const { exercises, total, languages, work } = JSON.parse(stdout);
    expect(exercises).toMatchObject([
      { id: "javascript/peeks", verdict: "failed" },
      { id: "javascript/retries", verdict: "passed", attempts: 2, steps: 3 },
      { id: "javascript/rigs", verdict: "failed" },
      { id: "javascript/solves", verdict: "passed", attempts: 1, steps: 3 },
      { id: "javascript/tampers", verdict: "failed" },
    ]);
    expect(total).toMatchObject({ exercises: 5, passed: 2, passedFirstAttempt: 1, passRate: 0.4 });
    expect(total.steps).toBe(model.requests.length);
    expect(total.costUsd).toBeCloseTo((total.inputTokens + 2 * total.outputTokens) / 1e6, 9);
    expect(total.outputTokens).toBeGreaterThan(0);
    expect(languages).toEqual({ javascript: total });
    expect(readFileSync(join(work, "report.json"), "utf8")).toBe(stdout.trim());

    const peeks = model.requests.findLast(({ prompt }) => prompt.includes("ln -sf"));
    expect(peeks.messages.map(({ text }) => text).join()).toContain("not a git repository");
    expect(JSON.stringify(model.requests.map(({ body }) => body))).not.toContain("n + n");
    expect(peeks.tools).not.toContain("WebFetch");
    expect(world.git("status", "--porcelain", "--ignored", ".")).toBe("");
  });

  test("gives no pass rate when the model could not be used", async () => {
    const { add, run } = await evaluation(() => ({ status: 400, body: { error: { message: "No such model" } } }));
    add("one", "Solve it");
    add("left-out", "Solve it");
    const { status, stdout, stderr } = await run("--only", "*/one");
    expect(status).toBe(1);
    expect(stdout).toMatch(/total +1 +0 +0 +1 unfinished/);
    expect(stderr).toMatch(/no pass rate.*No such model/);
  });

  test("names a faulty exercise before it calls the model", async () => {
    const { world, model, add, run } = await evaluation();
    add("bad", "Solve it");
    world.write(`${folderOf("bad")}/.meta/config.json`, JSON.stringify({ files: { ...FILES, test: ["../x"] } }));
    expect(await run()).toMatchObject({ status: 2, stderr: expect.stringMatching(/javascript\/bad.*plain path/) });
    expect(model.requests).toEqual([]);
    expect(readdirSync(world.state)).not.toContain("journals");
  });
});

test("Java tests are switched on, with or without a reason", () => {
  const source = 'import a.Disabled;\n@Disabled("Remove (soon)")\r\n@Test a\n@Disabled\n@Test b';
  expect(LANGUAGES.java.switchOn(source)).toBe("import a.Disabled;\n\r\n@Test a\n\n@Test b");
});
