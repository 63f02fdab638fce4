// What people do to a project, a task file or a batch's branches between its runs.
import { appendFileSync, renameSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { journalFile } from "../../src/journal/format.ts";
import { jsonLines, until } from "../support/world.ts";
import { obedient, write } from "./obedient.ts";
import { batchWorld } from "./support.ts";

const filesOf = (world, branch) => world.git("ls-tree", "-r", "--name-only", branch).split("\n");
const asUser = (world, ...args) => world.git("-c", "user.name=a", "-c", "user.email=a@b", ...args);
const dropUnreachable = (world) => {
  world.git("reflog", "expire", "--expire=now", "--all");
  world.git("gc", "-q", "--prune=now");
};

async function committed(tasks, options = {}) {
  const world = await batchWorld(tasks, { files: { "src/start": "" }, ...options });
  world.commitAll();
  return world;
}

test("one name or file is a batch of its own in each project, and a wrong folder redoes nothing", async () => {
  const world = await committed([{ id: "a", prompt: write("a", "x") }]);
  world.git("clone", "-q", ".", "../other");
  const [here, there] = [world.project, world.path("../other")];
  const runIn = (project, ...flags) => world.json(["batch", world.file, "--project", project, ...flags]);
  const [first, second] = await Promise.all([runIn(here, "--name", "port"), runIn(there, "--name", "port")]);
  expect(first.id).not.toBe(second.id);
  expect(second.usage).toEqual({ ...first.usage, inputTokens: expect.closeTo(first.usage.inputTokens, -2) });
  expect(await runIn(here, "--name", "port")).toMatchObject({ id: first.id, earlier: 1 });

  const below = await world.batch("--name", "port", "--project", "src");
  expect(below).toMatchObject({ status: 2, stderr: expect.stringContaining(`This batch ran in ${here}.`) });
  expect((await world.json(["land", "port", "--project", "src"])).checkouts).toEqual([here]);
  expect((await world.run(["land", "port", "--project", ".."])).stderr).toContain(`${second.id} in ${there}`);
  expect(world.model.requests).toHaveLength(4);

  world.setTasks([{ id: "a", cwd: "project", prompt: write("a", "x") }]);
  const { id } = await runIn(here);
  expect(await runIn(there)).toMatchObject({ id, earlier: 1 });
});

test("a wrong folder redoes nothing when only some tasks name their own", async () => {
  const world = await committed([
    { id: "placed", cwd: "project/src", prompt: "say Hi." },
    { id: "plain", prompt: "say Hi." },
  ]);
  await world.batch();
  const below = await world.batch("--project", "src");
  expect(below).toMatchObject({ status: 2, stderr: expect.stringContaining(`This batch ran in ${world.project}.`) });
  expect(world.model.requests).toHaveLength(2);
});

test("a damaged journal in another project does not keep a file from running here", async () => {
  const world = await batchWorld([{ id: "a", prompt: "say Hi." }], { files: { "../other/start": "" } });
  const { id } = await world.json(["batch", world.file]);
  appendFileSync(journalFile(world.state, id), "damage\n");
  expect(await world.batch("--project", "../other")).toMatchObject({ status: 0 });
});

test("a task that comes after a copied one starts from the copy, without the work that was redone", async () => {
  const tasks = (version) => [
    { id: "up", prompt: write("api", version) },
    { id: "down", prompt: write("down", "x"), after: "up" },
    { id: "last", prompt: "$ cp api seen", after: "down", verify: "cmp api seen" },
  ];
  const world = await committed(tasks("old"));
  await world.batch();
  world.setTasks(tasks("new"));
  await world.batch();
  const { branch, tasks: landed } = await world.json(["land", world.file]);
  expect(landed.map(({ status }) => status)).toEqual(["landed", "landed", "set aside"]);

  await world.batch();
  expect(world.byId().last).toMatchObject({ status: "verified", error: null });
  await world.run(["land", world.file]);
  expect(world.git("show", `${branch}:seen`)).toBe("new");
});

test("a success waits to land while the task before it is being redone", async () => {
  const tasks = (version) => [
    { id: "up", prompt: write("api", version) },
    { id: "down", prompt: write("down", "x"), after: "up" },
  ];
  const world = await committed(tasks("old"));
  await world.batch();
  world.setTasks(tasks("new"));
  await world.batch("--budget-tokens", "1");
  expect(world.statuses()).toEqual(["stopped", "done"]);
  expect((await world.json(["land", world.file])).tasks).toEqual([
    { id: "down", status: "left out", reason: "It comes after up, which did not land." },
  ]);
});

test("a success is not redone with the task before it, and landing brings none of that task's old work back", async () => {
  const tasks = (name) => [
    { id: "up", prompt: write(name, "x") },
    { id: "down", prompt: write("down", "x"), after: "up" },
    { id: "needy", prompt: write("needy", "x"), after: "up", verify: "test -f old" },
  ];
  const world = await committed(tasks("old"));
  await world.batch();
  world.setTasks(tasks("new"));
  const { stderr } = await world.batch();
  expect(stderr).toContain("2 tasks already succeeded, 1 to do");
  expect(stderr).toContain("2 tasks (down, needy) succeeded after a task that is now redone");
  const landing = await world.json(["land", world.file]);
  expect(landing.tasks.map(({ status }) => status)).toEqual(["landed", "landed", "set aside"]);
  expect(filesOf(world, landing.branch)).toEqual(["down", "new", "src/start"]);

  world.setTasks(tasks("new").slice(0, 2));
  expect((await world.batch()).stderr).toContain("1 task (needy) succeeded before, but left the batch");
});

test("later tasks start from amended branches and new commits, and never from rejected work", async () => {
  const first = ["amended", "rejected", "clashing"].map((id) => ({ id, prompt: write(id, "x") }));
  const world = await committed(first);
  await world.batch();
  const { amended, rejected } = world.byId();
  world.git("checkout", "-q", amended.branch);
  world.write("review", "x");
  world.commitAll();
  world.git("checkout", "-q", "main");
  world.write("clashing", "mine");
  world.commitAll();
  world.git("branch", "-D", rejected.branch);
  dropUnreachable(world);

  world.setTasks([
    ...first,
    ...first.map(({ id }) => ({ id: `after-${id}`, after: id, prompt: "$ cat clashing > seen" })),
  ]);
  expect((await world.batch()).stderr).toContain("1 task (rejected) had a branch that was deleted");
  const results = world.byId();
  expect(filesOf(world, results["after-amended"].branch)).toEqual([
    "amended",
    "clashing",
    "review",
    "seen",
    "src/start",
  ]);
  expect(world.git("show", `${results["after-clashing"].branch}:seen`)).toBe("x");
  expect(results["after-rejected"]).toMatchObject({ status: "failed", error: expect.stringContaining("was deleted") });
  expect(await world.run(["diff", world.file])).toMatchObject({ status: 0, stdout: expect.stringContaining("+mine") });
});

test("landing after history was rewritten takes each task's own change, and brings no dropped commit back", async () => {
  const tasks = [
    { id: "a", prompt: "$ echo a >> list" },
    { id: "b", prompt: "$ echo b >> list", after: "a" },
    { id: "clashes", prompt: "$ echo c >> list" },
    { id: "last", prompt: write("last", "x") },
  ];
  const world = await committed(tasks, { files: { list: "start\n", secret: "x" } });
  await world.batch();
  world.git("rm", "-q", "secret");
  asUser(world, "commit", "-q", "--amend", "-m", "Without it");

  const { branch, tasks: landed } = await world.json(["land", world.file]);
  expect(landed.map(({ status }) => status)).toEqual(["landed", "set aside", "landed", "landed"]);
  expect(world.git("show", `${branch}:list`)).toBe("start\na\nb");
  expect(world.git("log", branch, "--", "secret")).toBe("");
  await world.batch();
  expect((await world.run(["land", world.file])).stdout).toMatch(/^1 task landed .*, 3 already merged\./);
  expect((await world.json(["clean", world.file])).removed).toHaveLength(4);

  world.git("merge", "-q", "--squash", branch);
  world.commitAll();
  world.git("branch", "-D", branch);
  dropUnreachable(world);
  world.setTasks([...tasks, { id: "more", prompt: "$ cp list copy", after: "b" }]);
  const { stderr } = await world.batch();
  expect([stderr.includes("4 tasks already succeeded"), stderr.includes("deleted")]).toEqual([true, false]);
  await world.run(["land", world.file]);
  expect(world.git("show", `${branch}:copy`)).toBe("start\na\nb\nc");
});

test("an unfinished task starts anew when its repository has moved", async () => {
  let isStalling = true;
  const world = await committed([], { script: (request) => (isStalling ? () => {} : obedient(request)) });
  const tasksIn = (cwd) => world.setTasks([{ id: "a", cwd, prompt: write("a", "x") }]);
  world.git("clone", "-q", ".", "../old");
  tasksIn("old");
  const killed = world.start(world.args());
  await until(() => world.model.requests.length === 1);
  killed.child.kill("SIGKILL");
  await killed.exited;

  isStalling = false;
  renameSync(world.path("../old"), world.path("../new"));
  tasksIn("new");
  expect(await world.batch()).toMatchObject({ status: 0, stderr: expect.stringContaining("1 to do. ") });
});

test("--each keeps the tasks that renamed their own files, and refuses a file that no worktree would have", async () => {
  const world = await batchWorld([], { files: { "a.js": "", "b.js": "" } });
  const each = (...flags) =>
    world.run([
      "batch",
      "--each",
      "*.js",
      "--prompt",
      "$ mv {{file}} {{stem}}.ts",
      "--mode",
      "bypass",
      "--out",
      "-",
      ...flags,
    ]);
  const inPlace = async () => {
    const { stdout } = await each("--verify", "test {{stem}} = a -o -e ready", "--attempts", "1");
    return jsonLines(stdout).map(({ id, status }) => `${id} ${status}`);
  };
  expect(await inPlace()).toEqual(["a.js verified", "b.js failed"]);
  world.write("ready", "");
  expect(await inPlace()).toEqual(["a.js verified", "b.js verified"]);
  expect(world.model.requests).toHaveLength(6);

  world.write("c.js", "");
  world.commitAll();
  world.write("stray.js", "");
  expect(await each()).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("stray.js: not in the current commit"),
  });
  rmSync(world.path("stray.js"));
  expect(jsonLines((await each()).stdout)).toMatchObject([{ id: "c.js", changedFiles: ["c.js", "c.ts"] }]);
});

test("--each takes names with spaces at their ends, and names the repository that holds a nested file", async () => {
  const world = await committed([], { files: { " a.js": "", "a.js": "" } });
  const each = () => world.run(["batch", "--each", "**/*.js", "--prompt", "say {{file}}.", "--out", "-"]);
  expect(jsonLines((await each()).stdout).map(({ id }) => id)).toEqual([" a.js", "a.js"]);
  world.write("vendor/b.js", "");
  world.git("init", "-q", "vendor");
  expect(await each()).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`batch in ${world.path("vendor")}`),
  });
});
