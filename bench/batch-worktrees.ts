// 100 tasks, 50 at once, each in a worktree of a copy of a real repository; then land and clean. Build first, then:
//   npx tsx bench/batch-worktrees.ts PATH-OF-A-JAVASCRIPT-REPOSITORY
import assert from "node:assert/strict";
import { jsonl, obedient } from "../test/batch/obedient.ts";
import { copyRepository, inWorld, measure, printTable, rounded, succeed } from "./measure.ts";

const TASKS = 100;
const repository = process.argv[2];
assert(repository, "Give the path of a git repository.");
await inWorld(obedient, {}, async (scratch) => {
  const { git } = scratch;
  const files = copyRepository(scratch, repository);
  const chosen = files.filter((file) => /^(lib|src)\/[\w/-]+\.js$/.test(file)).slice(0, TASKS);
  assert.equal(chosen.length, TASKS, "It needs 100 .js files under lib or src.");
  const tasks = chosen.map((id) => ({
    id,
    prompt: `Read ${JSON.stringify({ file_path: id })}\n$ echo '// Reviewed' >> ${id}`,
  }));
  const file = scratch.write("../tasks.jsonl", jsonl(tasks));

  async function step(...args: string[]) {
    const { ms, value } = await measure(() => succeed(scratch, [...args, "--json"]));
    return { seconds: rounded(ms / 1000, 1), ...JSON.parse(value) };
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
  printTable([
    { files: files.length, tasks: TASKS, "batch s": ran.seconds, "land s": landed.seconds, "clean s": cleaned.seconds },
  ]);
});
