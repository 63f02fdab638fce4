// Skills and slash commands are both a prompt with arguments. A skill also has a folder, and the model may load it.
import { basename, dirname, relative } from "node:path";
import { Fault } from "../core/fault.ts";
import { NAME } from "./agent-file.ts";
import type { FrontMatter } from "./front-matter.ts";

const MAX_EXPANDED_CHARS = 4 * 1024 * 1024;

export interface Skill {
  name: string;
  kind: "skill" | "command";
  description: string;
  argumentHint?: string;
  argumentNames: string[];
  isForModel: boolean;
  isForUser: boolean;
  folder: string;
  body: string;
}

/** `top` is the `skills` or `commands` folder that holds `path`. */
export function skillOf(kind: Skill["kind"], top: string, path: string, file: FrontMatter): Skill {
  const folder = dirname(path);
  const own = kind === "skill" ? basename(folder) : relative(top, path).slice(0, -".md".length).replaceAll("/", ":");
  const name = own.replaceAll(" ", "-").normalize();
  if (!NAME.test(name)) throw new Error("its name must be short, and of letters, digits and hyphens");
  if (!file.body) throw new Error("it holds no prompt");
  const description = file.text("description") ?? file.body.split("\n", 1)[0]?.replace(/^#+ */, "");
  return {
    name,
    kind,
    description: [description, file.text("when_to_use")].filter(Boolean).join(" "),
    argumentHint: file.text("argument-hint"),
    argumentNames: file.words("arguments") ?? [],
    isForModel: kind === "skill" && !file.flag("disable-model-invocation"),
    isForUser: file.flag("user-invocable") ?? true,
    folder,
    body: file.body,
  };
}

/** Where the agent finds things. `skill` is absent when it has no copy of that folder. */
export interface Whereabouts {
  skill?: string;
  project: string;
  sessionId: string;
}

const PLACEHOLDER = /(\\?)\$(?:ARGUMENTS\[(\d+)\]|(\d+)|\{(CLAUDE_\w+)\}|([A-Za-z_]\w*))/g;

const wordsOf = (args: string): string[] =>
  (args.match(/"[^"]*"(?!\S)|'[^']*'(?!\S)|\S+/g) ?? []).map((word) => word.replace(/^(["'])(.*)\1$/s, "$2"));

/** A file never runs a program: the model is asked to, and so the call goes through the gate. */
const withoutShell = (body: string): string =>
  body
    .replace(/(?<=^|\s)!(`[^`\n]+`)/g, "(run $1 with Bash for this)")
    .replace(/^```!$/gm, "Run this with Bash first:\n```sh");

/** The prompt with its placeholders filled in one pass, so that nothing in `args` is taken for one. */
export function expand(skill: Skill, args: string, where: Whereabouts): string {
  const words = wordsOf(args);
  // `$1` was the first argument before `$0` was, and command files of that time are still about.
  const first = skill.kind === "command" && !/\$(0|ARGUMENTS\[)/.test(skill.body) ? 1 : 0;
  const variables: Record<string, string | undefined> = {
    CLAUDE_SKILL_DIR: where.skill,
    CLAUDE_PROJECT_DIR: where.project,
    CLAUDE_SESSION_ID: where.sessionId,
  };
  let usesArguments = false;
  let added = 0;
  const text = withoutShell(skill.body).replace(
    PLACEHOLDER,
    (whole, backslash: string, index?: string, digits?: string, variable?: string, name = "") => {
      if (variable) return backslash + (variables[variable] ?? whole.slice(backslash.length));
      const named = skill.argumentNames.indexOf(name);
      if (name && name !== "ARGUMENTS" && named < 0) return whole;
      if (backslash) return whole.slice(1);
      const positional = words[index ? Number(index) : Number(digits) - first];
      const value = named >= 0 ? (words[named] ?? "") : name ? args : positional;
      usesArguments ||= value !== undefined;
      added += value?.length ?? 0;
      if (added > MAX_EXPANDED_CHARS) throw tooLong(skill.name);
      return value ?? whole;
    },
  );
  const folder = skill.kind === "skill" && `The skill "${skill.name}"${where.skill ? `, in ${where.skill}` : ""}:`;
  return [folder, text, args && !usesArguments && `ARGUMENTS: ${args}`].filter(Boolean).join("\n\n");
}

const tooLong = (name: string): Fault =>
  new Fault("bad_input", `With these arguments, /${name} is over ${MAX_EXPANDED_CHARS >> 20} MiB.`, {
    remedy: "Put the text in a file, and pass its name.",
  });

/** `commit` also finds `git:commit`, if it is the only such one. */
export function commandNamed<T extends { name: string }>(name: string, offered: readonly T[]): T | undefined {
  const nested = offered.filter((each) => each.name.endsWith(`:${name}`));
  return offered.find((each) => each.name === name) ?? (nested.length === 1 ? nested[0] : undefined);
}

/** What a prompt such as `/review src` calls. */
export function invocationIn(prompt: string, skills: readonly Skill[]): { skill: Skill; args: string } | undefined {
  const [start, typed] = /^\s*\/(\S+)/.exec(prompt) ?? [];
  if (!start || !typed) return undefined;
  const offered = skills.filter(({ isForUser }) => isForUser);
  const skill = commandNamed(typed.normalize(), offered);
  return skill && { skill, args: prompt.slice(start.length).trim() };
}
