// Hooks, MCP servers and tool modules run with the user's rights, so the files that they run are protected paths.

import { resolve } from "node:path";
import { isObject } from "../core/json.ts";
import type { Environment } from "../launcher/command.ts";
import type { HookSettings } from "../settings/hook-settings.ts";
import { type Arg, fixed, programOf } from "./shell/args.ts";
import { parseScript, type Step } from "./shell/parse-script.ts";

const INTERPRETER = /^((ba|da|z)?sh|source|\.|node|tsx|ts-node|deno|bun|uv|python[\d.]*|ruby|perl|php)$/;
/** After these comes code or a module's name, and then that program's own arguments. To a shell, `-e` is a mere flag. */
const RUNS_NO_FILE = /^(\S+ (-\w?[cm]|--eval|--test)|(node|bun|ruby|perl) -\w?[ep])$/;
const LIKE_A_PATH = /^(?!-).*(\/|\.\w*$)/;

/** The word that names the file which a step runs: a program given by its path, or an interpreter's script. */
export function scriptOf({ args: [name, ...args] }: Step): Arg | undefined {
  const program = programOf(name);
  if (!INTERPRETER.test(program)) return fixed(name)?.includes("/") ? name : undefined;
  for (const [index, arg] of args.entries()) {
    const word = arg.value ?? "";
    if (LIKE_A_PATH.test(word)) return arg;
    // As in `deno lint main.ts`. After an option, the word may be its value.
    const isSubcommand = !/^(-|run$)/.test(word) && !args[index - 1]?.value?.startsWith("-");
    if (isSubcommand || RUNS_NO_FILE.test(`${program} ${word}`)) break;
  }
  return undefined;
}

const quoted = (words: readonly unknown[]): string =>
  words.map((word) => `'${String(word).replaceAll("'", "'\\''")}'`).join(" ");

/** A hook as one line of shell. */
export const lineOf = ({ command, args }: { command: string; args?: readonly unknown[] }): string =>
  args ? quoted([command, ...args]) : command;

export function scriptsIn(line: string, project: string, cwd: string, env: Environment): string[] {
  // A stand-in for the project, since its real path might need quoting.
  const plain = line.replace(/\$\{?CLAUDE_PROJECT_DIR\b(:-[^}]*)?\}?|\$\(git rev-parse --show-toplevel\)/g, "/%");
  return parseScript(plain, cwd, env).steps.flatMap((step) => {
    const script = fixed(scriptOf(step));
    const paths = script ? (step.cwds ?? [cwd]).map((folder) => resolve(folder, script)) : [];
    return paths.map((path) => path.replace(/^\/%/, () => project));
  });
}

export const hookScripts = (hooks: HookSettings, project: string, env: Environment): string[] =>
  Object.values(hooks)
    .flatMap((groups = []) => groups.flatMap((group) => group.hooks))
    .flatMap((hook) => scriptsIn(lineOf(hook), project, project, env));

export const serverScripts = (servers: Record<string, unknown>, project: string, env: Environment): string[] =>
  Object.values(servers).flatMap((entry) => {
    if (!isObject(entry) || entry.disabled === true || typeof entry.command !== "string") return [];
    const line = lineOf({ command: entry.command, args: Array.isArray(entry.args) ? entry.args : [] });
    return scriptsIn(line, project, resolve(project, String(entry.cwd ?? ".")), env);
  });
