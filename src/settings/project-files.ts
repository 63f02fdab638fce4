import { realpathSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { messageOf } from "../core/fault.ts";
import { readClaudeSettings } from "./claude-settings.ts";
import { type Entry, keyOf } from "./entries.ts";
import { MODEL_VARIABLES } from "./presets.ts";
import {
  parseSettings,
  projectSettingsFile,
  readSettingsFile,
  readSettingsText,
  readSmallFile,
  userSettingsFile,
} from "./settings-file.ts";

/** All that a project's own files say. Whatever is read here is covered by trust. */
export interface ProjectFiles {
  settings: Entry[];
  /** From `.env`: each entry's path is the variable's name. */
  variables: Entry[];
  notices: string[];
}

/** `named` are the layers outside the project, whose `apiKeyEnv` may name a further variable to take from `.env`. */
export function readProjectFiles(home: string, project: string, named: readonly Entry[]): ProjectFiles {
  const file = projectSettingsFile(project);
  const found = readSettingsFile(file) ?? [];
  // In the home folder, the project's file is the user's own.
  const own = found.length > 0 && isSameFile(file, userSettingsFile(home)) ? [] : found;
  const notices: string[] = [];
  const settings = [...readMcpFile(join(project, ".mcp.json"), notices), ...own];
  const wanted = [...MODEL_VARIABLES, ...keyVariablesIn([...named, ...settings])];
  const source = join(project, ".env");
  const variables = Object.entries(readDotEnv(source, notices))
    .filter(([name, value]) => wanted.includes(name) && value.trim())
    .map(([name, value]) => ({ path: [name], value, source }));
  const claude = readClaudeSettings(project);
  return { notices: [...claude.notices, ...notices], settings: [...claude.entries, ...settings], variables };
}

export const keyVariablesIn = (entries: readonly Entry[]): string[] =>
  entries.flatMap((entry) => (keyOf(entry) === "apiKeyEnv" && typeof entry.value === "string" ? entry.value : []));

/** Other programs read the file too, so what else it holds is no error. */
const readMcpFile = (file: string, notices: string[]): Entry[] =>
  parseSettings(readSettingsText(file) ?? "", file, ({ mcpServers, $schema: _, ...others }) => {
    if (!mcpServers && Object.keys(others).length > 0) {
      notices.push('Nothing in .mcp.json is used: servers belong under "mcpServers".');
    }
    return { mcpServers: mcpServers ?? {} };
  });

const isSameFile = (a: string, b: string): boolean =>
  statSync(b, { throwIfNoEntry: false }) !== undefined && realpathSync(a) === realpathSync(b);

function readDotEnv(file: string, notices: string[]): Record<string, string> {
  let text: string;
  try {
    // The name is not ours alone: it is often a Python environment's folder.
    if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) return {};
    // Not strict: a Latin-1 comment harms no variable. But UTF-16, as PowerShell writes, would hide them all.
    text = new TextDecoder().decode(readSmallFile(file));
    if (text.includes("\0")) throw new Error(`${file} is not UTF-8 text; save it as UTF-8.`);
  } catch (error) {
    notices.push(`${messageOf(error)} Its variables are not used.`);
    return {};
  }
  if (!text) return {};
  // Node 20's own parser loses a variable that follows a line of blanks. Most starts have no file, and load neither.
  const { parse }: typeof import("dotenv") = createRequire(import.meta.url)("dotenv");
  // dotenv takes quadratic time over a run of blank lines.
  return parse(text.replace(/^\s+/gm, ""));
}
