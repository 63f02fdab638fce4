import { Fault } from "../../core/fault.ts";
import { stateFolder } from "../../core/home.ts";
import { maskedText } from "../../core/text.ts";
import { presetEntries } from "../../settings/endpoint.ts";
import { addsUp, applyEntries, type Entry, entriesOf, keyOf, valueAt } from "../../settings/entries.ts";
import { type LoadedSettings, loadSettings } from "../../settings/load.ts";
import { pathOf, setUserSetting, unsetUserSetting } from "../../settings/set-setting.ts";
import { userSettingsFile } from "../../settings/settings-file.ts";
import { print, printJson, report } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";

const VALUE_COLUMN = 52;

const load = (flags: SharedFlags): LoadedSettings => loadSettings(clientContext(flags), stateFolder(process.env));

/** The settings in force, with what a preset fills in, and with no key in them. */
function effective(flags: SharedFlags): LoadedSettings {
  const loaded = load(flags);
  for (const notice of loaded.notices) report(notice);
  const filled = presetEntries(loaded);
  const masked = (_: string, value: unknown): unknown =>
    typeof value === "string" ? maskedText(value, loaded.secrets) : value;
  const shown = { settings: applyEntries(loaded.settings, filled), sources: [...loaded.sources, ...filled] };
  return { ...loaded, ...JSON.parse(JSON.stringify(shown, masked)) };
}

/** One row for a value; for a list, one for each layer that adds to it. */
function rowsOf({ settings, sources }: LoadedSettings): Entry[] {
  const empty = Object.entries(settings).filter(([, value]) => JSON.stringify(value) === "{}");
  const byKey = new Map<string, Entry[]>();
  for (const entry of sources) byKey.set(keyOf(entry), [...(byKey.get(keyOf(entry)) ?? []), entry]);
  const defaults = entriesOf(settings, "default");
  return [...defaults, ...empty.map(([name, value]) => ({ path: [name], value, source: "default" }))].flatMap((row) => {
    const given = byKey.get(keyOf(row)) ?? [];
    return addsUp(row) && given.length > 0 ? given : { ...row, source: given.at(-1)?.source ?? row.source };
  });
}

export function showSettings(flags: SharedFlags): void {
  const loaded = effective(flags);
  const rows = rowsOf(loaded);
  if (flags.json) {
    const sources: Record<string, string[]> = {};
    for (const row of rows) sources[keyOf(row)] = [...(sources[keyOf(row)] ?? []), row.source];
    printJson({ settings: loaded.settings, sources, isTrusted: loaded.isTrusted, notices: loaded.notices });
    return;
  }
  for (const row of rows)
    print(`${`${keyOf(row)} = ${JSON.stringify(row.value)}`.padEnd(VALUE_COLUMN)}  ${row.source}`);
}

export function getSetting(key: string, flags: SharedFlags): void {
  const value = valueAt(effective(flags).settings, pathOf(key));
  if (value === undefined) {
    throw new Fault("not_found", `${key} is not set.`, { remedy: "`runtime config show` lists what is." });
  }
  if (flags.json) printJson(value);
  else print(typeof value === "string" ? value : JSON.stringify(value));
}

export async function setSetting(key: string, text: string, flags: SharedFlags): Promise<void> {
  const home = stateFolder(process.env);
  const file = userSettingsFile(home);
  const value = await setUserSetting(home, pathOf(key), text);
  if (flags.json) printJson({ key, value, file });
  else print(`${key} = ${JSON.stringify(value)} in ${file}`);
  const winner = givenElsewhere(key, file, flags);
  if (winner && !addsUp(winner)) report(`Here, ${winner.source} overrides it.`);
}

export async function unsetSetting(key: string, item: string | undefined, flags: SharedFlags): Promise<void> {
  const home = stateFolder(process.env);
  const file = userSettingsFile(home);
  const wasSet = await unsetUserSetting(home, key, item);
  const what = item === undefined ? key : `${JSON.stringify(item)} of ${key}`;
  if (flags.json) printJson({ key, wasSet, file });
  else print(wasSet ? `Removed ${what} from ${file}` : `${what} is not in ${file}`);
  const other = givenElsewhere(key, file, flags);
  if (other && other.source !== "default") report(`Here, ${other.source} also sets ${key}.`);
}

/** The last layer to give a key, unless that is the user's file. */
function givenElsewhere(key: string, file: string, flags: SharedFlags): Entry | undefined {
  try {
    const last = load(flags).sources.findLast((entry) => keyOf(entry) === key);
    return last?.source === file ? undefined : last;
  } catch (error) {
    // The change is saved, so another fault is only worth a mention.
    if (!(error instanceof Fault)) throw error;
    report(error.message);
    return undefined;
  }
}
