import { relative } from "node:path";
import { Fault } from "../core/fault.ts";
import { oneLine } from "../core/text.ts";
import { setAsideNotices } from "../state/sandbox-records.ts";
import { isLoopback, originOf } from "./address.ts";
import { checkRules } from "./check-rules.ts";
import type { ClientContext } from "./client-context.ts";
import { enclosingRules } from "./enclosing-rules.ts";
import { applyEntries, type Entry, keyOf } from "./entries.ts";
import { checkedLayer, DEFAULTS, PARSING } from "./layer.ts";
import { KEY_VARIABLES, MODEL_VARIABLES, SETTING_VARIABLES } from "./presets.ts";
import { keyVariablesIn, readProjectFiles } from "./project-files.ts";
import { projectRecordFile, readProjectRecord } from "./project-record.ts";
import { Settings } from "./schema.ts";
import { readSettingsFile, userSettingsFile } from "./settings-file.ts";
import { fingerprintsOf, needingTrust, unsettled } from "./trust.ts";

/** It holds keys, so it never goes to disk or to a client. */
export interface LoadedSettings {
  context: ClientContext;
  home: string;
  settings: Settings;
  /** Every value given over the defaults, with where it was given, lowest layer first. */
  sources: Entry[];
  isTrusted: boolean;
  /** What the project asks for and did not get, for lack of trust. */
  skipped: Entry[];
  /** For the user, such as what was skipped and how to trust it. */
  notices: string[];
  /** The variables that choose a model and its key: the client's, over those of a trusted `.env`. */
  variables: Record<string, string>;
  /** The client's environment less every provider key, by name and by value. */
  childEnv: Record<string, string>;
  /** The key values in sight, to mask. */
  secrets: string[];
}

/** Anything else is a local server's placeholder, such as "lm-studio", and would match innocent text. */
export const looksSecret = (key: string): boolean => key.length >= (/\d/.test(key) ? 8 : 12);

/** Reads every layer afresh. Throws `bad_settings` rather than go on with part of what the user wrote. */
export function loadSettings(context: ClientContext, home: string): LoadedSettings {
  const { project, env } = context;
  const user = readSettingsFile(userSettingsFile(home)) ?? [];
  const config = context.configFile ? readConfigFile(context.configFile) : [];
  const files = readProjectFiles(home, project, [...user, ...config]);
  const enclosing = enclosingRules(project, userSettingsFile(home));
  const record = readProjectRecord(home, project);

  const gated = needingTrust(files, user);
  const pinned = new Set(record.trusted);
  const unseen = gated.filter((entry) => fingerprintsOf(entry).some((print) => !pinned.has(print)));
  // What an agent may have planted gains nothing from --trust, and cannot turn off trusted hooks by ending the trust.
  const doubted = unseen.length > 0 ? unsettled(unseen, home, project) : [];
  const isTrusted = context.isTrusting || (record.trusted !== null && unseen.length === doubted.length);
  const skipped = isTrusted ? doubted : gated;
  const withheld = new Set(skipped);
  const own = files.settings.filter((entry) => !withheld.has(entry));
  const dotEnv = files.variables.filter((entry) => !withheld.has(entry));

  const keyNames = [...KEY_VARIABLES, ...keyVariablesIn([...user, ...own, ...config])];
  const fromEnv = [...MODEL_VARIABLES, ...keyNames]
    .filter((name) => Object.hasOwn(env, name) && env[name]?.trim())
    .map((name) => ({ path: [name], value: env[name], source: "environment" }));
  const saved = { path: ["permissions", "allow"], value: record.allow, source: projectRecordFile(home, project) };
  const sources = [
    user,
    enclosing.rules,
    own,
    record.allow.length > 0 ? [saved] : [],
    config,
    settingsIn([...dotEnv.filter((entry) => !env[keyOf(entry)]?.trim()), ...fromEnv]),
    checkedLayer(context.flags, "flags"),
  ].reduce(stack);
  const settings = settingsFrom(sources);
  checkRules(sources);

  const given = [...dotEnv, ...fromEnv].map((entry) => [keyOf(entry), String(entry.value).trim()] as const);
  const keys = given.filter(([name, value]) => keyNames.includes(name) && looksSecret(value));
  const secrets = [...new Set([...keys.map(([, value]) => value), ...(context.secrets ?? [])])];
  const isClean = ([name, value]: [string, string]): boolean =>
    !keyNames.includes(name) && !secrets.some((secret) => value.includes(secret));
  return {
    context,
    home,
    settings,
    sources,
    isTrusted,
    skipped,
    notices: [
      ...enclosing.notices,
      ...files.notices,
      ...setAsideNotices(home, project),
      ...new Set(doubted.map(({ source }) => doubtNotice(relative(project, source)))),
      ...(!isTrusted && skipped.length > 0 ? [trustNotice(project, skipped, record.trusted ? unseen : [])] : []),
    ],
    variables: Object.fromEntries(given),
    childEnv: Object.fromEntries(Object.entries(env).filter(isClean)),
    secrets,
  };
}

/** For a host whose process is ours. Custom tools run in it, and the programs that they start inherit its environment. */
export function dropKeysFromProcess({ context, childEnv }: LoadedSettings): void {
  for (const name of Object.keys(context.env)) if (!Object.hasOwn(childEnv, name)) delete process.env[name];
}

const settingsFrom = (entries: readonly Entry[]): Settings => Settings.parse(applyEntries(DEFAULTS, entries), PARSING);

function readConfigFile(file: string): Entry[] {
  const entries = readSettingsFile(file);
  if (entries) return entries;
  throw new Fault("bad_settings", `The settings file ${file} does not exist.`, { remedy: "Correct --config." });
}

const settingsIn = (variables: readonly Entry[]): Entry[] =>
  Object.entries(SETTING_VARIABLES).flatMap(([name, key]) => {
    const found = variables.find((entry) => keyOf(entry) === name);
    const source = found?.source === "environment" ? name : `${name} in ${found?.source}`;
    return found ? checkedLayer({ [key]: String(found.value).trim() }, source) : [];
  });

/** Puts a layer on top. One that turns to another provider or host leaves behind what was meant for the earlier one. */
function stack(below: Entry[], layer: Entry[]): Entry[] {
  const [from, to] = [applyEntries({}, below), applyEntries({}, layer)] as Partial<Settings>[];
  const stale: string[] = [];
  if (from?.provider && to?.provider && from.provider !== to.provider) stale.push("protocol", "baseUrl", "apiKeyEnv");
  if (from?.baseUrl && to?.baseUrl && originOf(from.baseUrl) !== originOf(to.baseUrl) && !isLoopback(to.baseUrl)) {
    stale.push("apiKeyEnv");
  }
  return [...below.filter((entry) => !stale.includes(keyOf(entry))), ...layer];
}

const doubtNotice = (file: string): string =>
  `${file} appeared while a sandboxed command ran, so it widens nothing. If it is yours, run \`runtime trust\`.`;

function trustNotice(project: string, skipped: readonly Entry[], changed: readonly Entry[]): string {
  const names = (entries: readonly Entry[]): string => oneLine(entries.map(keyOf).join(", "), 400);
  const byFile = [...new Set(skipped.map((entry) => entry.source))].map(
    (file) => `${names(skipped.filter((entry) => entry.source === file))} in ${relative(project, file)}`,
  );
  const cause = changed.length > 0 ? `has changed ${names(changed)} since you trusted it` : "is not trusted";
  return `This project ${cause}. Skipped: ${byFile.join("; ")}. Read them, then run \`runtime trust\` or pass --trust.`;
}

/** The defaults and the user's file alone, which size what a daemon's sessions share. */
export const loadUserSettings = (home: string): Settings =>
  settingsFrom(readSettingsFile(userSettingsFile(home)) ?? []);
