import { Fault } from "../../core/fault.ts";
import { isObject } from "../../core/json.ts";
import { plural } from "../../core/text.ts";

/** One entry of a task file, whatever its format. */
export interface Row {
  /** Where a person finds it: "line 7", "entry 3". */
  place: string;
  /** By `columnName`. */
  values: ReadonlyMap<string, unknown>;
}

export const FIELDS = ["id", "prompt", "cwd", "verify", "setup", "after", "model"];
const MAX_PROBLEMS_SHOWN = 30;

/** `File Name`, ` file_name ` and `file-name` are one column. */
export const columnName = (text: string): string =>
  text
    .normalize()
    .trim()
    .toLowerCase()
    .replace(/[\s_-]+/g, "_");

/** Collects what is wrong with a file, so that one run reports all of it. */
export class Problems {
  /** Cause → the places that have it. */
  private readonly places = new Map<string, string[]>();

  add(place: string, cause: string): void {
    if (!this.places.get(cause)?.push(place)) this.places.set(cause, [place]);
  }

  throwIfAny(source: string): void {
    if (this.places.size === 0) return;
    const lines = [...this.places].slice(0, MAX_PROBLEMS_SHOWN).map(([cause, places]) => {
      const more = places.length > 3 ? ` and ${places.length - 3} more` : "";
      return `  ${places.slice(0, 3).join(", ")}${more}: ${cause}\n`;
    });
    if (this.places.size > lines.length) lines.push(`  and ${this.places.size - lines.length} more\n`);
    const message = `${source} has ${plural(this.places.size, "problem")}:\n${lines.join("")}Nothing was run.`;
    throw new Fault("bad_input", message, { remedy: "Correct them; --dry-run checks without running." });
  }
}

/** An entry of a JSON or YAML list: an object, or a bare prompt. */
export function rowsOfEntry(entry: unknown, place: string, problems: Problems): Row[] {
  if (typeof entry === "string") return [{ place, values: new Map([["prompt", entry]]) }];
  if (!isObject(entry)) {
    problems.add(place, 'a task is an object, such as {"prompt": "…"}');
    return [];
  }
  const values = new Map<string, unknown>();
  for (const [key, value] of Object.entries(entry)) {
    const name = columnName(key);
    if (values.has(name)) problems.add(place, `"${name}" is given twice`);
    values.set(name, value);
  }
  return [{ place, values }];
}

/** A whole JSON or YAML document: a list, an object whose `tasks` is one, or a single task. */
export function rowsOfDocument(document: unknown, problems: Problems): Row[] {
  if (document === null || document === undefined) return [];
  if (Array.isArray(document)) return document.flatMap((entry, at) => rowsOfEntry(entry, `entry ${at + 1}`, problems));
  const rows = rowsOfEntry(document, "the top level", problems);
  const tasks = rows[0]?.values.get("tasks");
  if (!Array.isArray(tasks)) return rows;
  // Fields beside the list hold for each of its tasks.
  const shared = [...(rows[0]?.values ?? [])].filter(([name]) => name !== "tasks");
  return rowsOfDocument(tasks, problems).map(({ place, values }) => ({
    place,
    values: new Map([...shared, ...values]),
  }));
}
