import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { hashOf } from "../core/text.ts";
import { watchedIn } from "../state/sandbox-records.ts";
import { addsUp, applyEntries, type Entry, keyOf, valueAt } from "./entries.ts";
import { DEFAULTS } from "./layer.ts";
import { type ProjectFiles, readProjectFiles } from "./project-files.ts";
import { updateProjectRecord } from "./project-record.ts";
import type { Mode } from "./schema.ts";
import { readSettingsFile, userSettingsFile } from "./settings-file.ts";

const HARMLESS =
  /^(model|maxOutputTokens|temperature|reasoningEffort|acceptsImages|permissions\.(ask|deny))$|^(context|agentModels)\./;
const MODES_BY_RIGHTS: readonly unknown[] = ["plan", "ask", "edits", "auto", "bypass"] satisfies Mode[];

/** Null and "auto" mean no ceiling. */
const ceiling = (value: unknown): number => (typeof value === "number" ? value : Number.POSITIVE_INFINITY);

/** Whether a project's entry gives more than the user's own settings do. A key that is not known here does. */
export function widens(entry: Entry, user: readonly Entry[]): boolean {
  const { path, value } = entry;
  const key = keyOf(entry);
  if (HARMLESS.test(key)) return false;
  if (addsUp(entry)) return entry.value.length > 0;
  const chosen = user.filter((own) => keyOf(own) === key);
  const current = valueAt(applyEntries(DEFAULTS, chosen), path);
  if (isDeepStrictEqual(value, current)) return false;
  if (key === "mode")
    return value === null || MODES_BY_RIGHTS.indexOf(value) > MODES_BY_RIGHTS.indexOf(current ?? "ask");
  if (key === "tools.enabled" && Array.isArray(value) && Array.isArray(current)) {
    return !current.includes("*") && value.some((tool) => !current.includes(tool));
  }
  // How much runs at once is no right, so only a ceiling that the user chose binds the project.
  if (path[0] === "concurrency") return chosen.length > 0 && ceiling(value) > ceiling(current);
  if (path[0] === "limits" || path[0] === "rateLimits") return ceiling(value) > ceiling(current);
  return true;
}

/** What in a project's files takes effect only with trust. */
export const needingTrust = (files: ProjectFiles, user: readonly Entry[]): Entry[] => [
  ...files.settings.filter((entry) => widens(entry, user)),
  ...files.variables,
];

/** The entries from files that a confined command may have made, and that the sandbox has not yet moved aside. */
export function unsettled(entries: readonly Entry[], home: string, project: string): Entry[] {
  const changed = watchedIn(home, project).filter(
    ({ path, target }) =>
      !lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() || readlinkSync(path) !== target,
  );
  // A file that is gone was moved between our reading it and the list.
  return entries.filter(
    ({ source }) => changed.some(({ path }) => `${source}/`.startsWith(`${path}/`)) || !existsSync(source),
  );
}

/** An entry's value as it may be shown for review. From `.env`, all but the choice of model and address is a key. */
export const shownValue = (entry: Entry): unknown =>
  entry.source.endsWith(".env") && !/_(URL|MODEL|PROVIDER|PROTOCOL)$/.test(keyOf(entry)) ? "[key]" : entry.value;

/** One for each item of a list, so that dropping or reordering rules keeps the trust. */
export const fingerprintsOf = (entry: Entry): string[] =>
  (addsUp(entry) ? entry.value : [entry.value]).map((value) => hashOf(JSON.stringify([entry.path, value])));

/**
 * Trusts what the project's files say now, and returns what that turns on. If they later ask for anything else, as
 * after a pull, the trust lapses until it is given again.
 */
export async function trustProject(home: string, project: string, configFile?: string): Promise<Entry[]> {
  const user = readSettingsFile(userSettingsFile(home)) ?? [];
  const files = readProjectFiles(home, project, [...user, ...((configFile && readSettingsFile(configFile)) || [])]);
  await trustEntries(home, project, [...files.settings, ...files.variables]);
  return needingTrust(files, user);
}

export const trustEntries = (home: string, project: string, entries: readonly Entry[]): Promise<void> =>
  updateProjectRecord(home, project, () => ({ trusted: entries.flatMap(fingerprintsOf) }));

/** Also forgets the project's "always" answers. */
export const revokeTrust = (home: string, project: string): Promise<void> =>
  updateProjectRecord(home, project, () => ({ trusted: null, allow: [] }));
