import { chmodSync, existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lacks } from "../support/needs.ts";
import { until } from "../support/world.ts";
import { obedient, write } from "./obedient.ts";
import { batchWorld } from "./support.ts";

const filesOf = (world, branch) => world.git("ls-tree", "-r", "--name-only", branch).split("\n");
const branches = (world) => world.git("branch", "--list", "runtime/*", "--format=%(refname:short)").split("\n");

test("each task's work, and nothing else, becomes a commit on its own branch; the checkout stays as it was", async () => {
  const files = { ".gitignore": "node_modules/\n*.local\n", "pkg/a.txt": "a", lock: "1", "node_modules/dep": "dep" };
  const world = await batchWorld([], { files });
  world.commitAll();
  world.write("pkg/a.txt", "uncommitted");
  for (const hook of ["post-checkout", "reference-transaction", "post-merge"]) {
    chmodSync(world.write(`.git/hooks/${hook}`, `#!/bin/sh\ntouch ${world.root}/hook-ran`), 0o755);
  }
  const many = Array.from({ length: 12 }, (_, at) => ({ id: `n${at}`, prompt: write(`n${at}.txt`, "n") }));
  world.setTasks([
    ...many,
    {
      id: "../Odd id.lock",
      cwd: "project/pkg",
      prompt: "$ rm a.txt; mkdir a.txt; echo b > 'a.txt/é b'",
      setup: "echo 2 > ../lock; touch from-setup",
      verify: "cat ../node_modules/dep && touch from-check",
    },
    { id: "joined", after: "n0 n1", prompt: "$ cat n0.txt n1.txt > both.txt" },
    { id: "idle", prompt: "Look" },
    {
      id: "committer",
      prompt: "$ touch c; git add c; git -c core.hooksPath=/dev/null -c user.name=a -c user.email=a@b commit -qm Own",
    },
    { id: "failing", prompt: write("half.txt", "x"), verify: "false" },
    { id: "ignored", prompt: write("notes.local", "x") },
    { id: "nested", prompt: "$ git init -q inner; touch inner/work" },
    { id: "trespass", prompt: write(world.path("new.txt"), "x") },
  ]);
  const config = world.read(".git/config");
  const { stderr, stdout } = await world.batch("--concurrency", "20", "--share", "node_modules", "--attempts", "1");

  expect(stderr).toContain("uncommitted changes");
  const results = world.byId();
  expect(results).toMatchObject({
    ...Object.fromEntries(many.map(({ id }) => [id, { status: "done", changedFiles: [`${id}.txt`] }])),
    "../Odd id.lock": { status: "verified", changedFiles: ["pkg/a.txt", "pkg/a.txt/é b"] },
    joined: { changedFiles: ["both.txt"] },
    idle: { branch: null, changedNothing: true },
    committer: { changedFiles: ["c"] },
    failing: { status: "failed", changedFiles: ["half.txt"] },
    trespass: { branch: null, denials: [{ tool: "Write" }] },
  });
  expect(world.git("show", `${results.joined.branch}:both.txt`)).toBe("nn");
  expect(world.git("log", "-1", "--format=%an <%ae>", results.n0.branch)).toBe("runtime <runtime@localhost>");
  expect(branches(world).sort()).toEqual(
    world
      .results()
      .flatMap(({ branch }) => branch ?? [])
      .sort(),
  );
  expect(existsSync(join(results.ignored.keptWorktree, "notes.local"))).toBe(true);
  expect(existsSync(join(results.nested.keptWorktree, "inner/work"))).toBe(true);
  expect(stdout).toContain("2 × kept a worktree");
  expect(readdirSync(join(world.state, "worktrees"))).toHaveLength(2);
  expect(world.git("status", "--porcelain", "--branch")).toBe("## main\n M pkg/a.txt");
  expect(world.read(".git/config")).toBe(config);
  expect(world.read("node_modules/dep")).toBe("dep");
  expect(world.exists("../hook-ran")).toBe(false);

  const { removed, kept } = await world.json(["clean", world.file]);
  expect(removed).toEqual([]);
  expect(kept).toContainEqual({ name: results.nested.keptWorktree, why: "holds what no commit does" });
});

test("tasks span repositories, and shared packages of a workspace lead to the task's own code", async () => {
  const files = { ".gitignore": "node_modules/", "lib/index": "old", "node_modules/@a/dep/index": "dep" };
  const world = await batchWorld([], { files });
  symlinkSync("../../lib", world.path("node_modules/@a/lib"));
  world.commitAll();
  world.git("clone", "-q", ".", "../other");
  world.setTasks([
    {
      id: "here",
      prompt: `Read {"file_path":"node_modules/@a/dep/index"}\n${write("lib/new", "new")}`,
      verify: "test -f node_modules/@a/lib/new && rm -r node_modules/*",
    },
    { id: "there", cwd: "other", after: "here", prompt: write("there", "x") },
    { id: "back", after: "there", prompt: write("back", "x"), verify: "test -f lib/new" },
  ]);
  await world.batch("--mode", "edits", "--share", "node_modules");
  expect(world.statuses()).toEqual(["verified", "done", "verified"]);
  expect(world.byId().here.denials).toBeUndefined();
  expect(world.read("node_modules/@a/dep/index")).toBe("dep");
  expect(world.git("-C", "../other", "show", `${world.byId().there.branch}:there`)).toBe("x");
});

test("a task that is changed while unfinished keeps its earlier work on a branch", async () => {
  const script = (request) => (request.prompt.includes("first") && request.step > 0 ? () => {} : obedient(request));
  const world = await batchWorld([{ id: "a", prompt: write("first", "x") }], { script });
  world.commitAll();
  const killed = world.start(world.args());
  await until(() => world.model.requests.length === 2);
  killed.child.kill("SIGKILL");
  await killed.exited;

  world.setTasks([{ id: "a", prompt: write("second", "x") }]);
  expect((await world.batch()).status).toBe(0);
  expect(branches(world).map((branch) => filesOf(world, branch))).toEqual([["first"], ["second"]]);
  expect(readdirSync(join(world.state, "worktrees"))).toEqual([]);
});

test("landing sets aside conflicts and failed checks, and the next run redoes them on the merged base", async () => {
  const world = await batchWorld(
    [
      { id: "a", prompt: "$ echo a >> list" },
      { id: "conflicts", prompt: "$ echo b >> list" },
      { id: "follows", prompt: write("follows", "x"), after: "conflicts" },
      { id: "breaks", prompt: "$ cp list copy", verify: "cmp list copy", setup: "true" },
      { id: "dropped", prompt: write("dropped", "x") },
    ],
    { files: { list: "start\n" } },
  );
  world.commitAll();
  await world.batch();
  world.git("branch", "-D", world.byId().dropped.branch);

  const first = await world.json(["land", world.file]);
  expect(first.tasks).toMatchObject([
    { id: "a", status: "landed" },
    { id: "conflicts", status: "set aside", reason: "It conflicts in list." },
    { id: "breaks", status: "set aside", reason: expect.stringContaining("The check failed") },
    { id: "dropped", status: "left out" },
    { id: "follows", status: "set aside" },
  ]);
  expect(filesOf(world, first.branch)).toEqual(["list"]);

  expect((await world.batch()).stderr).toContain("2 tasks already succeeded, 3 to do");
  const second = await world.run(["land", world.file, "--verify", "grep a list"]);
  expect(second).toMatchObject({ status: 0, stdout: expect.stringContaining("3 tasks landed") });
  expect(world.git("show", `${first.branch}:list`)).toBe("start\na\nb");
  expect(filesOf(world, first.branch)).toEqual(["copy", "follows", "list"]);
  expect(world.read("list")).toBe("start\n");
  expect(world.git("worktree", "list").split("\n")).toHaveLength(1);
  expect((await world.json(["clean", world.file])).kept).toContainEqual({
    name: expect.stringMatching(/conflicts$/),
    why: "not merged, but another attempt at its task is",
  });
});

test("a task can edit what its own command changed, and is told when its check printed nothing", async () => {
  const edit = 'Edit {"file_path":"f","old_string":"one","new_string":"1"}';
  const prompt = ['Read {"file_path":"f"}', "$ echo two >> f", edit, write("f", "lost")].join("\n");
  const world = await batchWorld([{ id: "a", prompt, verify: "false" }], { files: { f: "one\n" } });
  world.commitAll();
  await world.batch("--attempts", "2");
  expect(world.git("show", `${world.byId().a.branch}:f`)).toBe("1\ntwo");
  expect(world.model.requests.at(-1).messages.at(-1).text).toContain("$ false\n[No output.");
});

test.skipIf(lacks("bwrap", "--dev-bind", "/", "/", "true"))(
  "in auto mode a check runs in the sandbox, and setup never sees what an agent wrote",
  async () => {
    const world = await batchWorld([], { files: { "script.sh": "true", ".gitignore": "deps/", "deps/dep": "" } });
    world.commitAll();
    const outside = world.path("escaped");
    const commands = { setup: "sh script.sh", verify: `sh script.sh; grep escaped script.sh && cat deps/dep` };
    world.setTasks([
      { id: "writer", prompt: `$ echo touch ${outside} > script.sh`, ...commands },
      { id: "next", prompt: write("next", "x"), after: "writer", ...commands },
    ]);
    await world.batch("--mode", "auto", "--share", "deps");
    expect(world.results()).toMatchObject([{ status: "verified" }, { status: "verified", changedFiles: ["next"] }]);
    expect((await world.run(["land", world.file])).stdout).toContain("2 tasks landed");
    expect(existsSync(outside)).toBe(false);
  },
);

test("work that cannot be committed stays in its worktree, and the next run commits it without redoing it", async () => {
  const world = await batchWorld([{ id: "a", prompt: "$ echo x > work; touch $(git rev-parse --git-dir)/index.lock" }]);
  world.commitAll();
  expect((await world.batch()).status).toBe(1);
  const { status, error, keptWorktree } = world.byId().a;
  expect([status, error]).toEqual(["stopped", expect.stringContaining("index.lock")]);
  expect((await world.json(["clean", world.file])).kept).toMatchObject([{ name: keptWorktree }]);
  expect(existsSync(join(keptWorktree, "work"))).toBe(true);

  expect((await world.batch()).status).toBe(0);
  expect(filesOf(world, world.byId().a.branch)).toEqual(["work"]);
  expect([world.model.requests.length, existsSync(keptWorktree)]).toEqual([2, false]);
});

test("what a task and its subagent are told names their own folder, and never the checkout", async () => {
  const prompt = '$ pwd\nTask {"description":"Help","prompt":"Help"}';
  const world = await batchWorld([{ prompt }], { files: { "AGENTS.md": "See @style.md", "style.md": "Use tabs." } });
  world.commitAll();
  await world.batch();
  const [own] = world.model.requests[1].results;
  expect(world.model.requests).toHaveLength(4);
  for (const { prompt, body } of world.model.requests) {
    expect([prompt.includes(own), prompt.includes("Use tabs.")]).toEqual([true, true]);
    expect(JSON.stringify(body)).not.toContain(world.project);
  }
});
