import { realpathSync } from "node:fs";
import { basename, dirname, extname, resolve } from "node:path";
import { distance } from "fastest-levenshtein";
import { Fault } from "../../core/fault.ts";
import { hashOf } from "../../core/text.ts";
import { identityOfFile, identityOfName } from "../identity.ts";
import type { Task } from "../task.ts";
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
  const { rows, title, identity, name, fileFolder } = await readInput(options, problems);
  if (rows.length > MAX_TASKS) throw tooLarge(`${title} has ${rows.length} tasks`);
  const { tasks, unusedColumns } = tasksOf(rows, { ...options, fileFolder }, problems);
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
}

async function readInput(options: InputOptions, problems: Problems): Promise<Source> {
  const { file, list, each, prompt, encoding, project } = options;
  if (list) {
    const identity = `list:${hashOf(JSON.stringify([project, prompt, list]))}`;
    return { rows: rowsOfDocument(list, problems), title: "The list", identity, name: "list", fileFolder: project };
  }
  if (each && prompt !== undefined && file === undefined) {
    const rows = await (await import("./each.ts")).rowsOfFiles(each, project);
    const identity = `each:${JSON.stringify([project, each, prompt])}`;
    return { rows, title: `--each ${each.join(" ")}`, identity, name: "each", fileFolder: project };
  }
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
