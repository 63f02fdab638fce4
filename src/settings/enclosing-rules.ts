import { existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import ignore from "ignore";
import { readClaudeSettings } from "./claude-settings.ts";
import { type Entry, keyOf } from "./entries.ts";
import { projectSettingsFile, readSettingsFile } from "./settings-file.ts";

/** The folders above a project, up to the root of its repository. None when it is the root, or in no repository. */
function foldersAbove(project: string): string[] {
  const folders: string[] = [];
  for (let folder = project; !existsSync(join(folder, ".git")); folders.push(folder)) {
    if (folder === dirname(folder)) return [];
    folder = dirname(folder);
  }
  return folders;
}

/** A rule written for `folder`, reworded to mean the same files from `project`. */
function reanchored(rule: string, folder: string, project: string): string[] {
  const [, tool, pattern = ""] = /^\s*(Read|Grep|Glob|Write|\w*Edit)\(\s*(.*?)\s*\)\s*$/.exec(rule) ?? [];
  if (!tool || /^(\/\/|~(\/|$)|!|$)/.test(pattern)) return [rule];
  const [inside, up] = [`${relative(folder, project)}/`, relative(project, folder)];
  if (/^(?!\.\.?\/?$)(\*\*\/|[^/]+\/?$)/.test(pattern)) {
    // It holds in any folder as it is, but for a match that starts in the project's own path.
    const name = pattern.replace(/^(\*\*\/)+/, "") || "*";
    const [first = ""] = name.split("/");
    return ignore().add(first).ignores(inside) ? [rule, `${tool}(${up}/**/${name})`] : [rule];
  }
  const path = pattern.replace(/^\.?\//, "");
  return [`${tool}(${path.startsWith(inside) ? `./${path.slice(inside.length)}` : `${up}/${path}`})`];
}

/**
 * Working from a sub-folder must not shed the repository's deny and ask rules. Nothing else is taken from above:
 * its trust does not reach down, since a sub-folder may hold someone else's code.
 */
export function enclosingRules(project: string, userFile: string): { rules: Entry[]; notices: string[] } {
  const rules: Entry[] = [];
  const notices: string[] = [];
  for (const folder of foldersAbove(project)) {
    const file = projectSettingsFile(folder);
    const entries = [...readClaudeSettings(folder).entries, ...((file !== userFile && readSettingsFile(file)) || [])];
    const restricting = entries.filter((entry) => /^permissions\.(deny|ask)$/.test(keyOf(entry)));
    for (const entry of restricting) {
      rules.push({ ...entry, value: (entry.value as string[]).flatMap((rule) => reanchored(rule, folder, project)) });
    }
    for (const source of new Set(entries.filter((entry) => !restricting.includes(entry)).map(({ source }) => source))) {
      notices.push(
        `Only the deny and ask rules of ${source} apply in a sub-folder. For the rest, pass --project ${folder}.`,
      );
    }
  }
  return { rules, notices };
}
