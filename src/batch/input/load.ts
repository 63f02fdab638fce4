import { realpathSync } from "node:fs";
import { basename, dirname, extname, resolve } from "node:path";
import { distance } from "fastest-levenshtein";
import { Fault } from "../../core/fault.ts";
import { hashOf } from "../../core/text.ts";
import { identityOfFile, identityOfName } from "../identity.ts";
import type { Entry } from "../ledger.ts";
import { isSuccess } from "../result.ts";
import { fingerprintOf, type Task } from "../task.ts";
import { Problems, type Row, rowsOfDocument } from "./rows.ts";
import { MAX_TASKS, readRows, readSource, tooLarge } from "./source.ts";
import { tasksOf } from "./tasks.ts";
import { textTemplate } from "./template.ts";

export interface InputOptions {
  /** A path, or `-` for stdin. */
  file?: string;
  /** In place of a file, a program's own list. */
  list?: readonly unknown[];
  each?: string[];
  prompt?: string;
  verify?: string;
  setup?: string;
  encoding?: string;
  name?: string;
  project: string;
  /** For `each`: the tasks of the run that this one resumes, and the schema that their answers must now fit. */
  resuming?: { entriesOf(identity: string): Promise<ReadonlyMap<string, Entry>>; schema?: unknown };
}

export interface BatchInput {
  /** The same for each run of the same batch. */
  identity: string;
  /** For people, and for its branches. */
  name: string;
  tasks: Task[];
  unusedColumns: string[];
}

/** Reads and checks every task, or throws one `bad_input` that lists all that is wrong. */
export async function loadInput(options: InputOptions): Promise<BatchInput> {
  const problems = new Problems();
  const { rows, title, identity, name, fileFolder, isWanted = () => true } = await readInput(options, problems);
  if (rows.length > MAX_TASKS) throw tooLarge(`${title} has ${rows.length} tasks`);
  const { tasks: all, unusedColumns } = tasksOf(rows, { ...options, fileFolder }, problems);
  const tasks = all.filter(isWanted);
  for (const column of unusedColumns) {
    // Passing over one of these would run tasks unchecked, or out of order.
    const meant = ["verify", "setup", "after"].find((field) => distance(column, field) <= (field.length > 5 ? 2 : 1));
    const isTypo = meant && column[0] === meant[0] && !rows.every(({ values }) => values.has(meant));
    if (isTypo) problems.add(`the column "${column}"`, `nothing reads it; did you mean "${meant}"?`);
  }
  problems.throwIfAny(title);
  if (tasks.length === 0) throw new Fault("bad_input", `${title} gives no tasks.`, { remedy: "Nothing was run." });
  return options.name
    ? { identity: identityOfName(options.name), name: options.name, tasks, unusedColumns }
    : { identity, name, tasks, unusedColumns };
}

interface Source extends Pick<BatchInput, "identity" | "name"> {
  rows: Row[];
  title: string;
  fileFolder: string;
  isWanted?(task: Task): boolean;
}

async function readInput(options: InputOptions, problems: Problems): Promise<Source> {
  const { file, list, each, prompt, encoding, project } = options;
  if (list) {
    const identity = `list:${hashOf(JSON.stringify([project, prompt, list]))}`;
    return { rows: rowsOfDocument(list, problems), title: "The list", identity, name: "list", fileFolder: project };
  }
  if (each && prompt !== undefined && file === undefined) return readEach(each, options);
  if (each || file === undefined) {
    throw new Fault("bad_usage", "A batch takes either a task file, or --each with --prompt.", {
      remedy: "Try `runtime batch tasks.jsonl`, or `runtime batch --each 'src/**/*.js' --prompt 'Port {{file}}'`.",
    });
  }
  const text = await readSource(file, encoding);
  const rows = await readRows(text, file, prompt === undefined ? ["prompt"] : textTemplate(prompt).columns, problems);
  // Input from a pipe has no path to be known by.
  if (file === "-" || /^\/(dev|proc)\//.test(resolve(file))) {
    const identity = `stdin:${hashOf(JSON.stringify([project, prompt, text]))}`;
    return { rows, title: "The input", identity, name: "stdin", fileFolder: process.cwd() };
  }
  const path = realpathSync.native(file);
  const name = basename(path, extname(path));
  return { rows, title: file, identity: identityOfFile(path), name, fileFolder: dirname(path) };
}

/** A task may rename its own file, and so stays in the batch while it stands as a success, or is half done in place. */
async function readEach(each: string[], { prompt, project, name, resuming }: InputOptions): Promise<Source> {
  const identity = name ? identityOfName(name) : `each:${JSON.stringify([project, each, prompt])}`;
  const earlier = (await resuming?.entriesOf(identity)) ?? new Map<string, Entry>();
  const { rows, gone } = await (await import("./each.ts")).rowsOfFiles(each, project, earlier.keys());
  const isWanted = (task: Task): boolean => {
    const entry = gone.has(task.id) && earlier.get(task.id);
    if (!entry) return true;
    if (!isSuccess(entry.status)) return entry.started.checkout === undefined;
    return !entry.setAside && entry.started.fingerprint === fingerprintOf(task, resuming?.schema);
  };
  return { rows, title: `--each ${each.join(" ")}`, identity, name: "each", fileFolder: project, isWanted };
}
