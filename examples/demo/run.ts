// Repairs a scratch copy of ./project with a parallel batch. With --live, your own model does the work.
// The replies in recording.jsonl are model-written for this example, and were recorded with made-up delays.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const shipped = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const isLive = process.argv.includes("--live");
const scratch = mkdtempSync(join(tmpdir(), "runtime-demo-"));
const project = join(scratch, "invoices");
// A replay needs none of your settings, and leaves nothing in your state folder.
const env = isLive ? process.env : { ...process.env, RUNTIME_HOME: join(scratch, "state") };

/** Ends the demo if it fails. What it prints to stdout is shown, and returned. */
function must(program: string, args: string[]): string {
  const { status, stdout, error } = spawnSync(program, args, {
    cwd: project,
    env,
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
  });
  process.stdout.write(error ? `Cannot run ${program}: ${error.message}\n` : stdout);
  return status === 0 ? stdout : process.exit(status ?? 1);
}

const IDENTITY = ["-c", "user.name=demo", "-c", "user.email=demo@localhost", "-c", "commit.gpgsign=false"];
const git = (...args: string[]): string => must("git", [...IDENTITY, ...args]);

function runtime(...args: string[]): string {
  console.log(`\n$ runtime ${args.map((word) => (/^[\w./-]+$/.test(word) ? word : `'${word}'`)).join(" ")}`);
  return must(process.execPath, [shipped("../../dist/cli.cjs"), ...args]);
}

function showTests(when: string): boolean {
  const { status, stdout } = spawnSync(process.execPath, ["--test", "--test-reporter=tap"], {
    cwd: project,
    encoding: "utf8",
  });
  const count = (word: string): string => new RegExp(`^# ${word} (\\d+)`, "m").exec(stdout)?.[1] ?? "?";
  console.log(`\n${when}: ${count("pass")} of ${count("tests")} tests pass.`);
  return status === 0;
}

cpSync(shipped("project"), project, { recursive: true });
for (const name of ["tasks.jsonl", "recording.jsonl"]) cpSync(shipped(name), join(scratch, name));
git("init", "--quiet");
git("add", "--all");
git("commit", "--quiet", "--no-verify", "--message", "Add invoices, with four bugs");

console.log(`A scratch copy of the example project is in ${project}.`);
if (!isLive)
  console.log("No model is called: its replies are a recording. Tools, subagents, worktrees and checks run for real.");
showTests("Before");
runtime(
  "batch",
  "../tasks.jsonl",
  "--allow",
  "Bash(node --test:*)",
  ...(isLive ? [] : ["--replay", "../recording.jsonl"]),
);
const landed = runtime("land", "../tasks.jsonl");
git("merge", "--quiet", /git merge (\S+)/.exec(landed)?.[1] ?? "HEAD");
process.exitCode = showTests("After merging") ? 0 : 1;
