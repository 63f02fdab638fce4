// Copies the user's exercises into a work folder, less their solutions, and makes a task of each.
import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import picomatch from "picomatch";
import * as z from "zod";
import { Fault } from "../../src/core/fault.ts";
import { LANGUAGES, type Language } from "./languages.ts";

const TEST_SECONDS = 180;
/** Exercism keeps example solutions in the first, and essays that quote solutions in the next two. */
const LEFT_OUT = [".meta", ".approaches", ".articles", ".docs", ".git"];
const INSTRUCTIONS = ["introduction.md", "instructions.md", "instructions.append.md"];
/** Listed among the solution's files, but it decides which tests run. */
const BUILD_FILE = "Cargo.toml";

const FileName = z.string().regex(/^(?!.*\.\.)[\w.][\w./-]*$/, "It must be a plain path inside the exercise");
const Config = z.object({
  files: z.object({
    solution: z.array(FileName).min(1),
    test: z.array(FileName).min(1),
    example: z.array(FileName).default([]),
  }),
});

export interface Exercise {
  /** Such as `python/bowling`. */
  id: string;
  language: string;
  folder: string;
}

const foldersIn = (folder: string): string[] =>
  existsSync(folder)
    ? readdirSync(folder, { withFileTypes: true })
        .flatMap((entry) => (entry.isDirectory() && /^\w[\w.-]*$/.test(entry.name) ? entry.name : []))
        .sort()
    : [];

const readText = (path: string): string => new TextDecoder().decode(readFileSync(path));
const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

export function findExercises(root: string, globs: string[]): Exercise[] {
  const isWanted = picomatch(globs);
  const found = foldersIn(root).flatMap((language) => {
    const practice = join(root, language, "exercises/practice");
    return foldersIn(practice).map((name) => ({ id: `${language}/${name}`, language, folder: join(practice, name) }));
  });
  const exercises = found.filter(({ id }) => isWanted(id));
  if (exercises.length > 0) return exercises;
  throw found.length > 0
    ? new Fault("bad_input", "--only matches no exercise.", { remedy: `Match ids such as ${found[0]?.id}.` })
    : new Fault("bad_input", `${root} holds no exercises.`, {
        remedy: "Give the folder that holds LANGUAGE/exercises/practice/NAME.",
      });
}

export function languageOf(name: string): Language {
  if (Object.hasOwn(LANGUAGES, name)) return LANGUAGES[name] as Language;
  throw new Fault("bad_input", `There is no test command for ${name}.`, {
    remedy: "Leave it out with --only, or add it to bench/exercises/languages.ts.",
  });
}

function filesOf({ id, folder }: Exercise): z.infer<typeof Config>["files"] {
  try {
    const { files } = Config.parse(JSON.parse(readText(join(folder, ".meta/config.json"))));
    for (const name of [...files.test, ".docs/instructions.md"]) lstatSync(join(folder, name));
    return files;
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : (error as Error).message;
    throw new Fault("bad_input", `${id} does not fit its .meta/config.json: ${cause}.`, {
      remedy: "Correct it, or leave it out with --only.",
    });
  }
}

/**
 * Only the solution's files are taken from the agent, so no change to a test or to its configuration counts. Runners
 * also look for configuration in the folders above, so this works in /var/tmp, which is new for each confined command.
 */
const checkScript = (work: string, id: string, solution: string[], test: string): string => `set -e
export WORK=${quoted(work)}
copy=$(mktemp -d -p /var/tmp)/${id}
trap 'rm -rf "\${copy%/*/*}"' EXIT
mkdir -p "$copy"
cp -R "$WORK/originals/${id}/." "$copy"
cd "$WORK/tasks/${id}"
cp --parents -- ${solution.join(" ")} "$copy"
cd "$copy"
timeout --verbose ${TEST_SECONDS} bash -c ${quoted(test)}
`;

/** Returns its row of the task file. */
export function stage(exercise: Exercise, work: string): { id: string; cwd: string; prompt: string; verify: string } {
  const { id, folder } = exercise;
  const { test, switchOn } = languageOf(exercise.language);
  const files = filesOf(exercise);
  const solution = files.solution.filter((name) => name !== BUILD_FILE && !files.test.includes(name));
  const original = join(work, "originals", id);
  const leftOut = [...LEFT_OUT, ...files.example].map((name) => join(name));
  // A link could lead to a solution, or let a write through to the user's folder.
  const filter = (path: string): boolean =>
    !leftOut.includes(relative(folder, path)) && !lstatSync(path).isSymbolicLink();
  cpSync(folder, original, { recursive: true, filter });
  for (const path of files.test.map((name) => join(original, name))) {
    if (switchOn) writeFileSync(path, switchOn(readFileSync(path, "utf8")));
  }
  cpSync(original, join(work, "tasks", id), { recursive: true });
  mkdirSync(join(work, "checks", exercise.language), { recursive: true });
  writeFileSync(join(work, "checks", `${id}.sh`), checkScript(work, id, solution, test));

  const instructions = INSTRUCTIONS.map((name) => join(folder, ".docs", name)).filter(existsSync);
  const request =
    `Solve this exercise in ${solution.join(", ")}, keeping the names that the tests use. Add no packages. ` +
    "The check takes only those files from you, and runs the original tests on them. You can run it yourself.";
  return {
    id,
    cwd: join("tasks", id),
    prompt: [...instructions.map((path) => readText(path).trim()), request].join("\n\n"),
    verify: `bash ../../../checks/${id}.sh`,
  };
}
