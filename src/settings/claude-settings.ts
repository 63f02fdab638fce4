// A project's settings for Claude Code. We read `permissions` and `hooks`; the rest of the file is not ours to judge.

import { basename, dirname, join } from "node:path";
import { isObject } from "../core/json.ts";
import { oneLine } from "../core/text.ts";
import type { Entry, Tree } from "./entries.ts";
import { HOOK_EVENTS, Hook } from "./hook-settings.ts";
import { checkRule, isForeignRule } from "./rule-syntax.ts";
import { parseSettings, readSettingsText } from "./settings-file.ts";

const FILES = ["settings.json", "settings.local.json"];
/** The modes in which nothing asks are the user's to choose by our own name for them. */
const MODES = new Map<unknown, string>([
  ["default", "ask"],
  ["acceptEdits", "edits"],
  ["plan", "plan"],
]);

export const isFromClaude = ({ source }: Entry): boolean =>
  basename(dirname(source)) === ".claude" && FILES.includes(basename(source));

// What has the wrong shape is passed on as it is, for the schema to name with its line.
const picked = (tree: unknown, keys: readonly string[]): unknown =>
  isObject(tree) ? Object.fromEntries(Object.entries(tree).filter(([key]) => keys.includes(key))) : tree;
const eachOf = (list: unknown, change: (item: unknown) => unknown[]): unknown =>
  Array.isArray(list) ? list.flatMap(change) : list;

function ourPermissions(permissions: unknown, skip: (what: string) => void): unknown {
  const ours = picked(permissions, ["allow", "ask", "deny", "additionalDirectories"]);
  if (!isObject(ours)) return ours;
  for (const list of ["allow", "ask", "deny"].filter((name) => name in ours)) {
    ours[list] = eachOf(ours[list], (rule) => {
      // Leaving out an allow rule only means a question. A malformed deny or ask rule stays, and stops the command.
      if (typeof rule !== "string" || !checkRule(rule) || (list !== "allow" && !isForeignRule(rule))) return [rule];
      skip(`the ${list} rule ${oneLine(rule, 60)}`);
      return [];
    });
  }
  return ours;
}

function ourHooks(hooks: unknown, skip: (what: string) => void): unknown {
  if (!isObject(hooks)) return hooks;
  const ourHook = (hook: unknown): unknown[] => {
    if (!isObject(hook)) return [hook];
    const isOther = typeof hook.type === "string" && hook.type !== "command";
    if (isOther || hook.shell === "powershell") skip(`hooks of type ${isOther ? hook.type : hook.shell}`);
    else if (typeof hook.if === "string" && isForeignRule(hook.if)) skip(`hooks for ${hook.if}`);
    else return [picked(hook.asyncRewake ? { ...hook, async: true } : hook, Object.keys(Hook.shape))];
    return [];
  };
  const ourGroup = (group: unknown): unknown[] => [
    isObject(group) ? picked({ ...group, hooks: eachOf(group.hooks, ourHook) }, ["matcher", "hooks"]) : group,
  ];
  const ours: Tree = {};
  for (const [event, groups] of Object.entries(hooks)) {
    if (HOOK_EVENTS.some((known) => known === event)) ours[event] = eachOf(groups, ourGroup);
    else if (Array.isArray(groups) && groups.length > 0) skip(`${event} hooks`);
  }
  return ours;
}

export function readClaudeSettings(project: string): { entries: Entry[]; notices: string[] } {
  const notices: string[] = [];
  let areHooksOff: unknown;
  const entries = FILES.flatMap((name) => {
    const file = join(project, ".claude", name);
    const text = readSettingsText(file);
    if (text === undefined) return [];
    const skipped = new Set<string>();
    const skip = (what: string): void => void skipped.add(what);
    const found = parseSettings(text, file, ({ permissions, hooks, disableAllHooks }) => {
      areHooksOff = disableAllHooks ?? areHooksOff;
      const mode = isObject(permissions) && MODES.get(permissions.defaultMode);
      return {
        ...(mode && { mode }),
        permissions: ourPermissions(permissions ?? {}, skip),
        hooks: ourHooks(hooks ?? {}, skip),
      };
    });
    const list = oneLine([...skipped].join(", "), 400);
    if (list) notices.push(`Not supported here, so left out of .claude/${name}: ${list}.`);
    return found;
  });
  return { entries: areHooksOff === true ? entries.filter(({ path }) => path[0] !== "hooks") : entries, notices };
}
