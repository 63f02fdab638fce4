// How many of a folder of exercises the configured model solves: docs/evaluation.md. Build first, then:
//   npx tsx bench/exercises.ts FOLDER --budget 20
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { print, report } from "../src/cli/output.ts";
import { describeFault, Fault, faultData } from "../src/core/fault.ts";
import { isInside } from "../src/core/paths.ts";
import { patternFor } from "../src/permissions/path-rules.ts";
import { emptySandbox } from "../src/permissions/sandbox/bubblewrap.ts";
import { reportOf, reportTable } from "./exercises/report.ts";
import { type Exercise, findExercises, languageOf, stage } from "./exercises/stage.ts";

const CLI = fileURLToPath(new URL("../dist/cli.cjs", import.meta.url));
/** None that reaches the web, where the solutions are too. */
const TOOLS = "Read Write Edit Glob Grep Bash BashOutput KillShell TodoWrite TodoRead Task".split(" ");
const PASSED_ON = {
  "--model <name>": "default: your settings'",
  "--attempts <n>": "how many answers are checked (default: 2)",
  "--concurrency <n>": "how many exercises run at once",
  "--max-steps <n>": "the most model replies in an attempt",
  "--budget <usd>": "the most to spend",
  "--budget-tokens <n>": "the same in tokens",
};

/** Its progress and errors are shown, and its stdout is returned. */
const runtime = (work: string, ...args: string[]): string =>
  spawnSync(process.execPath, [CLI, ...args, "--json"], {
    cwd: work,
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
  }).stdout;

/** The solutions are in the folder, and in the history of any repository around it. */
function placesToHide(root: string): string[] {
  const { status, stdout } = spawnSync("git", ["rev-parse", "--git-common-dir"], { cwd: root, encoding: "utf8" });
  return status === 0 ? [root, realpathSync(resolve(root, stdout.trim()))] : [root];
}

function prepare(exercises: Exercise[], work: string): void {
  for (const name of new Set(exercises.map(({ language }) => language))) {
    const originals = exercises.flatMap(({ id, language }) => (language === name ? join(work, "originals", id) : []));
    const script = languageOf(name).prepare(work, originals);
    report(`Preparing ${name}.`);
    const { status, stdout, stderr } = spawnSync("bash", ["-c", script], { cwd: work, encoding: "utf8" });
    if (status === 0) continue;
    throw new Fault("bad_input", `The ${name} tests cannot run here:\n$ ${script}\n${(stdout + stderr).slice(-2000)}`, {
      remedy: "Install what is missing, or leave the language out with --only.",
    });
  }
}

/** Returns the exit status. */
function evaluate(folder: string, only: string[], flags: string[], isJson: boolean): number {
  const exercises = findExercises(resolve(folder), only);
  const [root, temp] = [realpathSync(folder), realpathSync(tmpdir())];
  if (isInside(root, temp))
    throw new Fault("bad_input", `${temp} is inside ${root}.`, { remedy: "Set TMPDIR to a folder outside it." });
  if (spawnSync("env", emptySandbox("bwrap")).status !== 0) {
    throw new Fault("bad_usage", "There is no sandbox, so the agent could read the example solutions.", {
      remedy: "Run this on Linux, with bubblewrap installed.",
    });
  }
  const work = mkdtempSync(join(temp, "exercises-"));
  const tasks = exercises.map((exercise) => stage(exercise, work));
  prepare(exercises, work);
  const deny = placesToHide(root).map((path) => `Read(${patternFor(path, work)})`);
  const settings = { tools: { enabled: TOOLS }, sandbox: { network: false }, permissions: { deny } };
  writeFileSync(join(work, "settings.json"), JSON.stringify(settings));
  writeFileSync(join(work, "tasks.json"), JSON.stringify(tasks));

  // Ctrl-C stops the batch, and what it has done is still reported.
  process.on("SIGINT", () => {});
  const fixed = "--config settings.json --mode auto --isolation none --keep-going --out results.jsonl".split(" ");
  const summary = runtime(work, "batch", "tasks.json", ...fixed, "--attempts", "2", ...flags);
  const resultsFile = join(work, "results.jsonl");
  if (!summary || !existsSync(resultsFile)) return 2;
  const { id, stoppedBy } = JSON.parse(summary);
  const lines = readFileSync(resultsFile, "utf8").split("\n").filter(Boolean);
  const results = lines.map((line) => JSON.parse(line));
  const scores = reportOf(results, JSON.parse(runtime(work, "log", id)));
  const json = JSON.stringify({ batch: id, work, ...scores }, null, 2);
  writeFileSync(join(work, "report.json"), json);

  print(isJson ? json : reportTable(scores));
  const unfinished = scores.exercises.find(({ verdict }) => verdict === "unfinished");
  if (unfinished) report(`There is no pass rate. ${stoppedBy ? describeFault(stoppedBy) : unfinished.error}`);
  report(`The solutions and report.json are in ${work}.`);
  return unfinished ? 1 : 0;
}

const program = new Command("npx tsx bench/exercises.ts")
  .argument("<folder>", "holds LANGUAGE/exercises/practice/NAME")
  .option("--only <glob...>", "ids such as python/bowling or 'go/*'", ["**"])
  .option("--json", "print the whole report as JSON");
const flags: string[] = [];
for (const [usage, help] of Object.entries(PASSED_ON)) {
  const [flag = ""] = usage.split(" ");
  program.option(usage, help, (value) => flags.push(flag, value));
}
program.exitOverride(({ exitCode }) => process.exit(exitCode && 2)).parse();
try {
  const { only, json = false } = program.opts();
  process.exitCode = evaluate(program.args[0] as string, only, flags, json);
} catch (error) {
  if (!(error instanceof Fault)) throw error;
  report(describeFault(faultData(error)));
  process.exitCode = 2;
}
