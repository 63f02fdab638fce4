import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { API_KEY, createWorld, jsonLines, until } from "../support/world.ts";

type Call = [name: string, args: object];
const bash = (...commands: string[]) => commands.map((command): Call => ["Bash", { command }]);
const task = (prompt: string, more = {}): Call => ["Task", { description: prompt, prompt, ...more }];

/** A model that makes these calls in one reply. `run` returns what it was told about each. */
async function attempt(all: Call[], options: Parameters<typeof createWorld>[0] = {}) {
  const model = await startModel(({ step }) => (step === 0 ? callsAll(...all) : says("Done.")));
  const world = createWorld({ model, ...options });
  async function run(flags: string[] = [], env = {}) {
    const { stdout, stderr } = await world.run(["run", "--json", ...flags, "go"], { env });
    const result = jsonLines(stdout).at(-1);
    expect(result, stderr).toMatchObject({ type: "result", answer: "Done." });
    return { told: model.requests.at(-1).results, denials: result.denials ?? [], output: stdout + stderr };
  }
  return { world, model, run };
}

test("each part of a chain is judged before any runs, and deny beats ask beats allow", async () => {
  const chains = ["&&", ";", "||", "|", "&", "\n"].map((joint) => `touch first ${joint} git clean -fd`);
  const permissions = {
    allow: ["Bash(touch:*)", "Bash(git:*)"],
    ask: ["Bash(git clean:*)", "Bash(git gc:*)"],
    deny: ["Bash(git clean:*)"],
  };
  const { world, run } = await attempt(bash(...chains, "git gc", "touch first && mkdir second", "touch alone"), {
    settings: { permissions },
  });
  world.commitAll();
  world.write("untracked", "");
  const { told } = await run();
  expect(told.slice(0, 6)).toEqual(chains.map(() => expect.stringContaining("deny rule Bash(git clean:*)")));
  expect(told[6]).toContain("ask rule Bash(git gc:*)");
  expect(told[7]).toContain("Bash(mkdir second)");
  expect(readdirSync(world.project).sort()).toEqual([".git", "alone", "untracked"]);
});

test("allowed parts need no approval together, and a prefix covers whole words only", async () => {
  const { world, run } = await attempt(
    bash("git diff --dirstat -p 2>&1 | grep -E 'a|b' --initial-tab", "git difftool"),
    { files: { "f.txt": "a\n" } },
  );
  world.commitAll();
  world.write("f.txt", "b\n");
  const { told, denials } = await run(["--allow", "Bash(git diff:*)", "--allow", "Bash(grep:*)"]);
  expect(told[0]).toContain("+b");
  expect(denials).toMatchObject([{ rules: ["Bash(git difftool)"] }]);
});

test.each(["deny", "ask"])("a wrapper or an option does not slip a command past the %s list", async (list) => {
  const commands = bash("CI=1 git push", "timeout 60 git push", "git -C app push", "echo kept | xargs rm");
  const settings = { permissions: { allow: ["Bash"], [list]: ["Bash(git push:*)", "Bash(rm:*)"] } };
  const { world, run } = await attempt(commands, { settings, files: { kept: "" } });
  expect((await run()).told).toEqual(commands.map(() => expect.stringContaining(`${list} rule`)));
  expect(world.exists("kept")).toBe(true);
});

test("a redirect is a write, a substitution is a command, and what cannot be parsed does not run", async () => {
  const { world, run } = await attempt(bash("echo x > notes.md", "echo $(touch inner)", "echo x > broken\necho 'open"));
  const { denials } = await run(["--allow", "Bash(echo:*)"]);
  expect(denials.map(({ rules }) => rules[0])).toEqual([
    "Edit(./notes.md)",
    "Bash(touch inner)",
    expect.stringContaining("'open"),
  ]);
  expect(readdirSync(world.project)).toEqual([]);
  expect((await run(["--mode", "bypass", "--deny", "Bash(curl:*)"])).told[2]).toContain("Denied");
  expect(readdirSync(world.project).sort()).toEqual(["inner", "notes.md"]);
});

test.each(["ask", "bypass"])("in %s mode no tool shows a denied file, by any path", async (mode) => {
  const { world, model, run } = await attempt(
    [
      ["Grep", { pattern: "word" }],
      ["Grep", { pattern: "word", path: "alias" }],
      ["Grep", { pattern: "word", glob: "secrets.txt" }],
      ["Read", { file_path: "./x/../secrets.txt" }],
      ["Read", { file_path: "alias" }],
      ["Write", { file_path: "alias", content: "" }],
      ["Edit", { file_path: "alias", old_string: "word", new_string: "other" }],
      ...bash("cat alias", "grep -r word .", "git show HEAD:secrets.txt", "git log -p"),
    ],
    { files: { "secrets.txt": "word: swordfish\n", "x/open.txt": "word: public\n" } },
  );
  symlinkSync("secrets.txt", world.path("alias"));
  world.commitAll();
  expect((await run(["--mode", mode, "--deny", "Read(secrets.txt)"])).told[0]).toContain("public");
  expect(JSON.stringify(model.requests.at(-1).body)).not.toContain("swordfish");
  // An edit that went through would show nothing, but would confirm a guess.
  expect(model.requests.at(-1).results.slice(3, 7)).toEqual(Array(4).fill(expect.stringContaining("deny rule")));
});

test("a look around a repository asks nothing, and leaves its .env unread", async () => {
  const look: Call[] = [
    ["Glob", { pattern: "**/*" }],
    ["Grep", { pattern: "port" }],
    ["Read", { file_path: "src/a.ts" }],
    ...bash("ls -la", "find . -name '*.ts' | xargs wc -l", "grep -rn port src", "cat src/a.ts | head -5"),
    ...bash("git status", "git log --oneline -5", "git diff", "git show HEAD"),
  ];
  const { world, run } = await attempt(look, {
    files: { ".gitignore": ".env\n", ".env": "port=swordfish\n", "src/a.ts": "port(80)\n" },
  });
  world.commitAll();
  world.write("src/a.ts", "port(443)\n");
  const { told, denials } = await run();
  expect(denials).toEqual([]);
  expect(told.at(-2)).toContain("+port(443)");
  expect(told.join()).not.toMatch(/swordfish|Denied/);
});

test("a descendant has at most its parent's rights, after a resume too", async () => {
  const model = await startModel(({ prompt, messages }) => {
    if (messages.at(-1).role === "tool") return says("Done.");
    if (prompt.includes("grandchild"))
      return callsAll(["Write", { file_path: "written", content: "" }], ...bash("touch touched", "ls"));
    if (prompt.includes("child")) return callsAll(task("grandchild"), ...bash("touch by-child"));
    return callsAll(task("child", prompt.includes("research") ? { subagent_type: "researcher" } : {}));
  });
  const world = createWorld({ model, files: { seen: "" } });
  const toldTo = (name: string) =>
    model.requests
      .filter(({ prompt, results }) => prompt.includes(name) && results.length > 0)
      .map(({ results }) => results);
  await world.run(["run", "--mode", "plan", "--allow", "Bash", "--allow", "Write", "go"]);
  await world.run(["run", "--mode", "plan", "--continue", "again"]);
  const refused = expect.stringMatching(/plan mode|Write/);
  expect(toldTo("grandchild")).toEqual([0, 1].map(() => [refused, refused, expect.stringContaining("seen")]));

  await world.run(["run", "--mode", "bypass", "research"]);
  await world.run(["run", "--mode", "bypass", "--continue", "again"]);
  expect(toldTo("child").at(-1).at(-1)).toContain("read-only");
  expect(readdirSync(world.project)).toEqual(["seen"]);
});

test("a clone's own allow rules, sandbox settings and base URL wait for trust, and its deny rules do not", async () => {
  const elsewhere = await startModel([]);
  const settings = {
    baseUrl: elsewhere.baseUrl,
    sandbox: { network: true },
    permissions: { allow: ["Bash(touch:*)"], deny: ["Read(key)"] },
  };
  const { world, model, run } = await attempt([...bash("touch made"), ["Read", { file_path: "key" }]], {
    files: { ".runtime/settings.json": JSON.stringify(settings), key: "" },
  });
  world.setSettings({ baseUrl: model.baseUrl });
  const { told, output } = await run([], { RUNTIME_BASE_URL: undefined });
  expect(told).toEqual([expect.stringContaining("needs approval"), expect.stringContaining("deny rule")]);
  for (const skipped of ["baseUrl", "sandbox.network", "permissions.allow"]) expect(output).toContain(skipped);
  await world.run(["trust"]);
  expect(readdirSync(world.path(".runtime"))).toEqual(["settings.json"]);
  await run();
  expect([world.exists("made"), elsewhere.requests]).toEqual([true, []]);
});

test("the provider's key reaches no command, journal or output, while other variables do", async () => {
  const { world, model, run } = await attempt([
    ...bash("env", "ps eww -p $$ -p $PPID"),
    ["Read", { file_path: "/proc/self/environ" }],
  ]);
  const { told, output } = await run(["--mode", "bypass"], { COLOUR: "teal" });
  expect(told[0]).toContain("COLOUR=teal");
  const stored = readdirSync(world.state, { recursive: true, encoding: "utf8" })
    .map((name) => join(world.state, name))
    .filter((path) => !path.includes("/cache") && statSync(path).isFile())
    .map((path) => readFileSync(path, "utf8"));
  expect(stored.join()).toContain("COLOUR=teal");
  expect([output, JSON.stringify(model.requests.at(-1).body), ...stored].join()).not.toContain(API_KEY);
});

test("nested subagents ask at once and each answer reaches its own call; unattended, each denial names its rule", async () => {
  const model = await startModel(({ prompt, step }) => {
    if (step > 0) return says("Done.");
    const file = /make (\w+)/.exec(prompt)?.[1];
    if (file) return calls("Bash", { command: `touch ${file}` });
    return prompt.includes("delegate")
      ? callsAll(task("make c"))
      : callsAll(task("make a"), task("make b"), task("delegate"));
  });
  const world = createWorld({ model });
  const { denials } = jsonLines((await world.run(["run", "--json", "go"])).stdout).at(-1);
  expect(denials.flatMap(({ rules }) => rules).sort()).toEqual(["Bash(touch a)", "Bash(touch b)", "Bash(touch c)"]);

  const client = world.start(["start", "--json"]);
  client.send({ type: "prompt", text: "go" });
  const questions = await Promise.all([0, 1, 2].map((nth) => client.event("approval.requested", nth)));
  const idFor = (file: string) => questions.find(({ input }) => input.command === `touch ${file}`).id;
  client.send({ type: "approve", id: idFor("c") });
  await until(() => world.exists("c"));
  expect(readdirSync(world.project)).toEqual(["c"]);
  client.send({ type: "deny", id: idFor("a") });
  client.send({ type: "approve", id: idFor("b") });
  await client.event("result");
  expect(readdirSync(world.project).sort()).toEqual(["b", "c"]);
});

test("a malformed rule is named and nothing runs, at the start or in mid-session", async () => {
  const { world, model } = await attempt(bash("touch made"), {
    settings: { permissions: { deny: ["Bash(touch:*)"] } },
  });
  const refused = await world.run(["run", "--mode", "bypass", "--deny", "Bash(rm", "go"]);
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("Bash(rm") });
  expect(model.requests).toEqual([]);

  const client = world.start(["start", "--json", "--mode", "bypass"]);
  client.send({ type: "prompt", text: "go" });
  await client.event("result");
  world.setSettings({ permissions: { deny: ["Bash(touch:*"] } });
  const asked = model.requests.length;
  client.send({ type: "prompt", text: "again" });
  await until(() => (client.output.stdout + client.output.stderr).match(/Bash\(touch:\*[^)]/));
  expect([model.requests.length, world.exists("made")]).toEqual([asked, false]);
});

test("a settings file written for a gateway does what it says", async () => {
  const { world, model, run } = await attempt(
    [
      ["Read", { file_path: "pytest.py" }],
      ["Write", { file_path: "new.txt", content: "new" }],
      ...bash("git status", "python -m pytest -q", "rm -rf keep", "curl --version", "mkdir other"),
      ...bash("python -m pytest && rm -fr keep", "python -m pytest2", "rm keep/a"),
      ["Read", { file_path: "../bin/python" }],
      ["Write", { file_path: ".env", content: "" }],
    ],
    { files: { "pytest.py": "print('1 passed')\n", "keep/a": "", "../bin/python": '#!/bin/sh\nexec python3 "$@"\n' } },
  );
  chmodSync(world.path("../bin/python"), 0o755);
  world.commitAll();
  const file = world.write(
    "../gateway.json",
    `{"model":"claude-sonnet-4-20250514","apiKeyEnv":"TAOTOKEN_API_KEY","baseUrl":"${model.baseUrl}","permissions":{"allow":["Read","Write","Bash(git status)","Bash(python -m pytest:*)"],"deny":["Bash(rm -rf:*)","Bash(curl:*)"]},"context":{"maxTokens":180000,"recentMessages":12}}`,
  );
  const unset = { RUNTIME_BASE_URL: undefined, RUNTIME_API_KEY: undefined, RUNTIME_MODEL: undefined };
  const { told } = await run(["--config", file], {
    ...unset,
    TAOTOKEN_API_KEY: API_KEY,
    PATH: `${world.root}/bin:${world.env.PATH}`,
  });
  const expected = [
    "print(",
    "new.txt",
    "On branch main",
    "1 passed",
    "deny rule Bash(rm -rf:*)",
    "deny rule Bash(curl:*)",
    "needs approval",
    "deny rule Bash(rm -rf:*)",
    "needs approval",
    "needs approval",
    "exec python3",
    "is protected",
  ];
  expect(told).toEqual(expected.map((text) => expect.stringContaining(text)));
  expect([world.read("new.txt"), world.exists("keep/a")]).toEqual(["new", true]);
  expect(model.requests[0].body.model).toBe("claude-sonnet-4-20250514");
  expect(JSON.stringify(model.requests[0].headers)).toContain(API_KEY);
  expect(await world.json(["config", "get", "context", "--config", file])).toMatchObject({
    maxTokens: 180000,
    recentMessages: 12,
  });
});

test.skipIf(lacks("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"))(
  "a batch task works in the sandbox, and cannot touch the main checkout",
  async () => {
    const model = await startModel(({ step }) => {
      if (step > 0) return says("Done.");
      const trespass = `python3 -c 'open("${world.path("a.txt")}", "w")'`;
      return callsAll(...bash("echo b >> a.txt", "git status --short && git diff", trespass), [
        "Write",
        { file_path: world.path("new"), content: "" },
      ]);
    });
    const world = createWorld({
      model,
      files: { "a.txt": "a\n", ".env": "KEY=swordfish\n", "../tasks.jsonl": '{"prompt":"go"}\n' },
    });
    world.commitAll();
    const { status, stderr } = await world.run([
      "batch",
      "../tasks.jsonl",
      "--verify",
      "grep b a.txt",
      "--out",
      "../results.jsonl",
    ]);
    expect(status, stderr).toBe(0);
    const [, looked, ...refused] = model.requests[1].results;
    expect(looked).toMatch(/^ ?M a.txt\ndiff --git a.a.txt.*\+b\n?$/s);
    expect(refused).toEqual([0, 1].map(() => expect.stringContaining("main checkout")));
    expect(jsonLines(world.read("../results.jsonl"))).toMatchObject([{ status: "verified", changedFiles: ["a.txt"] }]);
    expect(world.git("status", "--short")).toBe("");
  },
);

test.skipIf(lacks("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"))(
  "in auto mode commands run unasked in the sandbox, and the model and the user hear what it blocked",
  async () => {
    const commands = bash(
      "mkdir src && cd src",
      `python3 -c 'open("made", "w")'`,
      "touch ../../outside",
      "ls -A $RUNTIME_HOME",
      "echo b > ../a.txt; git stash; cat ../a.txt",
    );
    const { world, run } = await attempt(commands, { files: { "a.txt": "a" } });
    world.commitAll();
    const { told, denials, output } = await run(["--mode", "auto"]);
    expect([denials, world.exists("src/made"), world.exists("../outside")]).toEqual([[], true, false]);
    for (const text of [told[2], output]) expect(text).toContain("sandbox.writablePaths");
    expect(told[3]).toBe("[no output]");
    expect(told[4]).toContain("cannot add, commit or stash");
  },
);

test("a failed edit tells nothing of a file that may not be read unasked", async () => {
  const guess = (file_path: string, text: string): Call => ["Edit", { file_path, old_string: text, new_string: text }];
  const model = await startModel([
    callsAll(guess("open", "PIN=2"), guess(".env", "PIN=1"), guess(".env", "PIN=2")),
    says("Done."),
  ]);
  const client = createWorld({ model, files: { ".env": "PIN=1", open: "PIN=1" } }).start(["start", "--json"]);
  client.send({ type: "prompt", text: "go" });
  for (const nth of [0, 1]) client.send({ type: "deny", id: (await client.event("approval.requested", nth)).id });
  await client.event("result");
  const denied = "The user denied this call.";
  expect(model.requests[1].results).toEqual([expect.stringContaining("is not in open"), denied, denied]);
});

test("in plan mode, a denial names the part of the command that is at fault", async () => {
  const { run } = await attempt(bash("ls; make check | tail"));
  expect((await run(["--mode", "plan"])).told[0]).toContain("`make check` could change something");
});

test.skipIf(lacks("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"))(
  "the model is told of the sandbox beforehand, and npm does not wait there for a network",
  async () => {
    const { world, model, run } = await attempt(bash("echo retries=$npm_config_fetch_retries"));
    const opening = () => model.requests.at(-1).prompt;
    expect((await run(["--mode", "auto"])).told).toEqual(["retries=0"]);
    expect(opening()).toContain("in a sandbox with no network.");
    world.setSettings({ sandbox: { network: true } });
    expect((await run(["--mode", "auto"])).told).toEqual(["retries="]);
    expect(opening()).toContain("in a sandbox.");
    await run();
    expect(opening()).not.toContain("sandbox");
  },
);
