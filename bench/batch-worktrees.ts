// 100 tasks, 50 at once, each in a worktree of a copy of a real repository; then land and clean. Build first, then:
//   npx tsx bench/batch-worktrees.ts PATH-OF-A-JAVASCRIPT-REPOSITORY
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { jsonl, obedient } from "../test/batch/obedient.ts";
import { serveModel } from "../test/support/model-server.ts";
import { scratchWorld } from "../test/support/scratch.ts";

const TASKS = 100;
assert(process.argv[2], "Give the path of a git repository.");
const model = await serveModel(obedient, { keepRequests: false });
const scratch = scratchWorld({ model });
const { git } = scratch;
try {
  const copy = 'git -C "$1" archive HEAD | tar -x -C "$2"';
  execFileSync("sh", ["-c", copy, "-", resolve(process.argv[2]), scratch.project]);
  scratch.commitAll();
  const files = git("ls-files").split("\n");
  const chosen = files.filter((file) => /^(lib|src)\/[\w/-]+\.js$/.test(file)).slice(0, TASKS);
  assert.equal(chosen.length, TASKS, "It needs 100 .js files under lib or src.");
  const tasks = chosen.map((id) => ({
    id,
    prompt: `Read ${JSON.stringify({ file_path: id })}\n$ echo '// Reviewed' >> ${id}`,
  }));
  const file = scratch.write("../tasks.jsonl", jsonl(tasks));

  async function step(...args: string[]) {
    const startedAt = performance.now();
    const { status, stdout, stderr } = await scratch.start([...args, "--json"]).exited;
    assert.equal(status, 0, stdout + stderr);
    return { seconds: Math.round((performance.now() - startedAt) / 100) / 10, ...JSON.parse(stdout) };
  }
  const ran = await step(
    "batch",
    file,
    "--concurrency",
    "50",
    "--verify",
    "node --check {{id}} && grep -q Reviewed {{id}}",
  );
  const landed = await step("land", file);
  git("merge", "--ff-only", landed.branch);
  const cleaned = await step("clean", file);

  assert.equal(ran.counts.verified, TASKS);
  assert.deepEqual(git("grep", "-l", "^// Reviewed$").split("\n"), chosen);
  assert.equal(git("branch", "--format=%(refname:short)"), "main");
  assert.equal(git("worktree", "list").split("\n").length, 1);
  console.table([
    { files: files.length, tasks: TASKS, "batch s": ran.seconds, "land s": landed.seconds, "clean s": cleaned.seconds },
  ]);
} finally {
  await model.close();
  await scratch.close();
}
