import { realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { resolveWithHome } from "../../core/home.ts";
import { hashOf } from "../../core/text.ts";
import { inDependencyOrder, type Task } from "../task.ts";
import { FIELDS, type Problems, type Row } from "./rows.ts";
import { MAX_INPUT_BYTES, tooLarge } from "./source.ts";
import { commandTemplate, type Template, textTemplate } from "./template.ts";

export interface Defaults {
  /** Templates from the command line. `prompt` replaces each row's own; the commands serve rows that have none. */
  prompt?: string;
  verify?: string;
  setup?: string;
  /** Present when the rows are files. */
  each?: readonly string[];
  /** Where a relative `cwd` starts. */
  fileFolder: string;
  project: string;
}

function memoized<T>(compute: (key: string) => T): (key: string) => T {
  const known = new Map<string, T>();
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key) as T;
}

/** Turns rows into tasks, noting every problem on the way. Also names the columns that nothing reads. */
export function tasksOf(
  rows: readonly Row[],
  defaults: Defaults,
  problems: Problems,
): { tasks: Task[]; unusedColumns: string[] } {
  const columns = new Set(rows.flatMap(({ values }) => [...values.keys()]));
  const used = new Set(FIELDS);
  const promptTemplate = defaults.prompt === undefined ? undefined : textTemplate(defaults.prompt);
  const commandOf = memoized(commandTemplate);
  const folderOf = memoized((path) => realFolder(resolveWithHome(defaults.fileFolder, path, homedir())));
  const places = new Map<string, string>();
  const repeats = new Map<string, number>();
  let size = 0;

  const tasks = rows.map(({ place, values }): Task => {
    const complain = (cause: string): void => problems.add(place, cause);
    const field = (name: string): string | undefined => textOf(values.get(name), name, complain).trim() || undefined;
    const fill = (template: Template): string => {
      if (template.problem) complain(template.problem);
      return template.fill((column) => {
        used.add(column);
        const value = textOf(values.get(column), column, complain);
        if (!columns.has(column)) {
          complain(`{{${column}}} is none of the columns (${[...columns].join(", ")}); write \\{{ for plain braces`);
        } else if (!values.has(column)) complain(`no value for {{${column}}}`);
        return value;
      });
    };
    const command = (name: "verify" | "setup"): string | undefined => {
      const text = field(name) ?? defaults[name];
      if (!text) return undefined;
      const filled = fill(commandOf(text));
      if (filled.includes("\0")) complain(`"${name}" holds a NUL character`);
      return filled;
    };

    // A row's own prompt is no template: prompts about Vue or Handlebars are full of braces.
    const prompt = promptTemplate ? fill(promptTemplate).trim() : (field("prompt") ?? "");
    if (prompt === "") complain('no "prompt": add one, or give a template with --prompt');
    const folder = field("cwd");
    const cwd = folder === undefined ? defaults.project : (folderOf(folder) ?? folderOf(folder.replaceAll("\\", "/")));
    if (cwd === undefined) complain(`the folder ${resolve(defaults.fileFolder, folder ?? "")} does not exist`);
    const [verify, setup] = [command("verify"), command("setup")];
    size += prompt.length + (verify?.length ?? 0) + (setup?.length ?? 0);
    if (size > MAX_INPUT_BYTES) throw tooLarge("With their templates filled, the tasks are too large");

    // A file's name may start or end with a space.
    let id = defaults.each ? String(values.get("id")) : field("id");
    if (id === undefined) {
      // Not from the check, so that correcting it changes a task and does not make another.
      const content = hashOf(JSON.stringify([prompt, folder])).slice(0, 10);
      const count = (repeats.get(content) ?? 0) + 1;
      repeats.set(content, count);
      id = count === 1 ? content : `${content}-${count}`;
    }
    if (places.has(id)) complain(`the id "${id}" is already used by ${places.get(id)}`);
    else places.set(id, place);
    const after = [values.get("after")].flat().map((entry) => textOf(entry, "after", complain).trim());
    return { id, prompt, cwd: cwd ?? "", verify, setup, after, model: field("model") };
  });

  checkOrder(tasks, places, problems);
  return { tasks, unusedColumns: [...columns].filter((column) => !used.has(column)) };
}

function textOf(value: unknown, name: string, complain: (cause: string) => void): string {
  if (value === undefined || value === null) return "";
  if (typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    complain(`"${name}" is too long a number to keep its digits: put it in quotes`);
  }
  if (typeof value !== "object") return String(value);
  if (FIELDS.includes(name)) complain(`"${name}" must be text`);
  return JSON.stringify(value);
}

function realFolder(path: string): string | undefined {
  try {
    return statSync(path).isDirectory() ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}

/** Splits each `after` into ids, now that all are known, and finds the unknown ones and the cycles. */
function checkOrder(tasks: Task[], places: ReadonlyMap<string, string>, problems: Problems): void {
  const split = (separator: RegExp) => (text: string) =>
    places.has(text) ? [text] : text.split(separator).map((piece) => piece.trim());
  for (const task of tasks) {
    const ids = new Set(task.after?.flatMap(split(/[,;\n]/)).flatMap(split(/\s+/)));
    ids.delete("");
    for (const id of ids) {
      if (places.has(id)) continue;
      problems.add(places.get(task.id) ?? "", `"after" names "${id}", which is no task's id`);
      ids.delete(id);
    }
    task.after = ids.size > 0 ? [...ids] : undefined;
  }
  if (!tasks.some((task) => task.after)) return;

  const stuck = new Map(tasks.map((task) => [task.id, task]));
  for (const { id } of inDependencyOrder(tasks)) stuck.delete(id);
  // Each stuck task waits for another, so following them always comes round.
  const visited = new Set<string>();
  for (const start of stuck.keys()) {
    const path: string[] = [];
    let id: string | undefined = start;
    for (; id !== undefined && !visited.has(id); id = stuck.get(id)?.after?.find((next) => stuck.has(next))) {
      visited.add(id);
      path.push(id);
    }
    if (id === undefined || !path.includes(id)) continue;
    problems.add(places.get(id) ?? "", `a cycle in "after": ${[...path.slice(path.indexOf(id)), id].join(" → ")}`);
  }
}
