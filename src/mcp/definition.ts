import { resolve } from "node:path";
import * as z from "zod";
import type { Environment } from "../launcher/command.ts";
import { lineOf, scriptsIn } from "../permissions/named-scripts.ts";
import type { LoadedSettings } from "../settings/load.ts";
import { neutralFolder } from "../state/folders.ts";

const scalar = z.union([z.string(), z.number(), z.boolean()], "expected text").transform(String);
const strings = z.record(z.string(), scalar).default({});
const seconds = z.number().positive().max(86_400);

/** Other programs read the same entries and add keys of their own, so an unknown key is no error. */
const Entry = z.object({
  type: z.enum(["stdio", "http", "streamable-http", "sse"]).optional(),
  command: z.string().min(1).optional(),
  args: z.array(scalar).default([]),
  cwd: z.string().optional(),
  env: strings,
  url: z.string().optional(),
  headers: strings,
  /** An editor's entries come with their values as they are meant. */
  isLiteral: z.boolean().default(false),
  changesFiles: z.boolean().default(true),
  startSeconds: seconds.default(30),
  callSeconds: seconds.default(120),
});

export interface Program {
  argv: string[];
  cwd: string;
  /** It starts outside the project, for lack of trust. */
  isKeptOut: boolean;
  env: Environment;
}

export interface Remote {
  url: string;
  headers: Record<string, string>;
  isSse: boolean;
  /** The state folder, which holds sign-ins. */
  home: string;
  /** The client's, for its proxy variables. */
  env: Environment;
}

/** A server's entry with its variables filled in. It may hold secrets, so it is never shown. */
export interface Definition extends Pick<z.infer<typeof Entry>, "changesFiles" | "startSeconds" | "callSeconds"> {
  name: string;
  target: Program | Remote;
}

/** Fills in `${NAME}` and `${NAME:-default}`. As in a shell, a default also replaces an empty value, and may hold more. */
export function expand(text: string, env: Environment): string {
  const pieces = text.split(/(\$\{[A-Za-z_]\w*(?:\}|:-)|\})/).reverse();
  /** Reads to the end of the text, or of the default of `outer`. A default that is not used needs no values. */
  function fill(isUsed: boolean, outer?: string): string {
    let filled = "";
    for (let piece = pieces.pop(); piece !== undefined; piece = pieces.pop()) {
      if (outer && piece === "}") return filled;
      const [, name, end] = /^\$\{([A-Za-z_]\w*)(\}|:-)$/.exec(piece) ?? [];
      const given = name && Object.hasOwn(env, name) ? env[name] : undefined;
      const fallback = end === ":-" ? fill(isUsed && !given, name) : given;
      const value = name ? given || fallback : piece;
      if (value === undefined && isUsed) throw new Error(`the variable ${name} is not set`);
      filled += value ?? "";
    }
    if (outer) throw new Error(`the default of ${outer} has no closing brace`);
    return filled;
  }
  return fill(true);
}

/** `.`, `./x` and `--root=../x` still lead to the project, unless they are the code to run. */
function anchored([command = "", ...args]: readonly string[], project: string): string[] {
  const scripts = scriptsIn(lineOf({ command, args }), project, project, {});
  const anchor = (path: string): string => (scripts.includes(resolve(project, path)) ? path : resolve(project, path));
  return [command, ...args.map((arg) => arg.replace(/(?<=^(--[\w-]+=)?)\.\.?(\/.*)?$/s, anchor))];
}

/** Throws, saying what is wrong, when the entry cannot be used. */
export function definitionOf(
  name: string,
  { settings, context, childEnv, home, isTrusted }: LoadedSettings,
): Definition {
  const { data, error } = Entry.safeParse(settings.mcpServers[name]);
  if (!data) throw new Error(`bad ${error.issues[0]?.path.join(".") || "entry"}: ${error.issues[0]?.message}`);
  const { type, command, args, cwd, env, url, headers, isLiteral, ...limits } = data;
  // From the whole environment: an entry that names a provider's key passes it on purpose.
  const fill = (text: string): string => (isLiteral ? text : expand(text, context.env));
  const fillAll = (values: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, fill(value)]));

  if (command !== undefined && (type ?? "stdio") === "stdio") {
    const { project } = context;
    const isKeptOut = cwd === undefined && !isTrusted;
    const given = [command, ...args].map(fill);
    const argv = isKeptOut ? anchored(given, project) : given;
    const folder = isKeptOut ? neutralFolder(home, project) : resolve(project, fill(cwd ?? "."));
    return { ...limits, name, target: { argv, cwd: folder, isKeptOut, env: { ...childEnv, ...fillAll(env) } } };
  }
  const address = fill(url ?? "");
  if (type === "stdio" || !/^https?:\/\//i.test(address) || !URL.canParse(address)) {
    throw new Error('it needs a "command", or a "url" that starts with http:// or https://');
  }
  // Checked here because the errors of fetch would quote the secret.
  if (new URL(address).password) throw new Error('its "url" holds a password, which belongs in "headers"');
  const filled = fillAll(headers);
  const bad = Object.keys(filled).find((key) => /[^\t\x20-\x7e]/.test(filled[key]?.trim() ?? ""));
  if (bad) throw new Error(`its header ${bad} holds a line break or a character that is not ASCII`);
  return { ...limits, name, target: { url: address, headers: filled, isSse: type === "sse", home, env: childEnv } };
}
