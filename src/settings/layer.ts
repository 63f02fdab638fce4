import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { closest, distance } from "fastest-levenshtein";
import * as z from "zod";
import { Fault } from "../core/fault.ts";
import { packageFile } from "../core/installation.ts";
import { isObject } from "../core/json.ts";
import { applyEntries, childSchema, type Entry, entriesOf, type Tree } from "./entries.ts";
import { HOOK_EVENTS } from "./hook-settings.ts";
import { Settings } from "./schema.ts";

const { $schema: _, ...shipped } = JSON.parse(readFileSync(packageFile("config/default.json"), "utf8"));
const workers = Math.max(1, Math.min(4, availableParallelism() - 1));
export const DEFAULTS: Tree = { ...shipped, concurrency: { workers, ...shipped.concurrency } };

/** Compiling a fast parser costs more than the few parses of a start would save. */
export const PARSING = { jitless: true };

type Path = readonly PropertyKey[];

/** Validates one layer by itself, so that an error names its source even where a later layer overrides the value. */
export function checkedLayer(tree: Tree, source: string, locate: (path: Path) => string = () => source): Entry[] {
  const entries = entriesOf(tree, source);
  const issue = entries.length > 0 && Settings.safeParse(applyEntries(DEFAULTS, entries), PARSING).error?.issues[0];
  if (!issue) return entries;
  if (issue.code === "unrecognized_keys") {
    const path = [...issue.path, ...issue.keys.slice(0, 1)];
    throw unknownSetting(path.map(String), `${locate(path)}: `);
  }
  const problem = issue.message.replace(/^Invalid (input|option): /, "");
  throw new Fault("bad_settings", `${locate(issue.path)}: bad value for ${issue.path.join(".")}: ${problem}.`, {
    remedy: "Correct it; docs/settings.md lists every setting.",
  });
}

export function unknownSetting(path: readonly string[], prefix = ""): Fault {
  const nearest = nearestKey(path);
  const key = path.join(".");
  const hint =
    nearest === key
      ? 'In a file, sections are nested, as in {"limits": {"maxSteps": 50}}.'
      : `Did you mean "${nearest}"?`;
  const listing =
    path.length === 2 && path[0] === "hooks"
      ? `The events are ${HOOK_EVENTS.join(", ")}.`
      : "`runtime config show` lists the settings.";
  return new Fault("bad_settings", `${prefix}there is no setting "${key}".`, {
    remedy: nearest ? hint : listing,
  });
}

/** Finds a key that was misspelt, or spelt well but put in the wrong section. */
function nearestKey(path: readonly string[]): string | undefined {
  const above = path.slice(0, -1);
  const section = above.reduce(childSchema, Settings);
  const siblings = section instanceof z.ZodObject ? Object.keys(section.shape).map((name) => [...above, name]) : [];
  const plain = (name = ""): string => name.toLowerCase().replace(/[_-]/g, "");
  const spellings = new Map<string, string>();
  for (const candidate of [...siblings, ...pathsIn(DEFAULTS)]) {
    for (const spelling of [plain(candidate.at(-1)), plain(candidate.join("."))]) {
      if (!spellings.has(spelling)) spellings.set(spelling, candidate.join("."));
    }
  }
  const written = plain(path.at(-1)).slice(0, 100);
  const letters = (name: string): string => [...name].sort().join("");
  const known = [...spellings.keys()];
  // Edit distance counts two swapped letters twice, and would turn "modle" into "mode".
  const best = known.find((name) => letters(name) === letters(written)) ?? closest(written, known);
  return distance(written, best) <= Math.max(2, written.length / 2) ? spellings.get(best) : undefined;
}

const pathsIn = (tree: Tree): string[][] =>
  Object.entries(tree).flatMap(([name, value]) => [
    [name],
    ...(isObject(value) ? pathsIn(value).map((path) => [name, ...path]) : []),
  ]);
