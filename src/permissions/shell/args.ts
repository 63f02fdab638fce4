import { readdirSync } from "node:fs";
import { basename } from "node:path";
import type { CommandArgument, Word, WordPart } from "unbash";
import { pathFrom } from "../../core/paths.ts";
import { matchesWildcard } from "../rules.ts";

/** One word of a command. */
export interface Arg {
  /** As it was written. */
  text: string;
  /** What the program receives. Missing when only running the command would tell. */
  value?: string;
  /** For a glob: a `*` pattern that matches at least what the shell would. `value` is then what stays if nothing does. */
  glob?: string;
  /** Stands for the file names that another command prints, as after `find … | xargs`. */
  feed?: { source: readonly Arg[]; separator: RegExp };
}

/** A word once globs and feeds have been looked up. */
export interface Token {
  value: string;
  /** One of a list of names whose length and order we cannot be sure of, so it is only good as an operand. */
  isExpanded?: boolean;
}

const MAX_BRACE_WORDS = 64;
const MAX_GLOB_ENTRIES = 20_000;

interface Piece {
  value: string;
  glob: string;
}
const literal = (value: string): Piece => ({ value, glob: value.replaceAll("*", "\\*") });

/** The alternatives that a part stands for, or undefined when they are not known. */
function piecesOf(part: WordPart): Piece[] | undefined {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
      return [literal(part.value)];
    case "AnsiCQuoted":
      // An escape past ASCII is a byte or a character, depending on the locale.
      return /\P{ASCII}/u.test(part.value) ? undefined : [literal(part.value)];
    case "DoubleQuoted": {
      const texts = part.parts.flatMap((child) => (child.type === "Literal" ? child.value : []));
      return texts.length === part.parts.length ? [literal(texts.join(""))] : undefined;
    }
    case "Glob":
      // What `?` and `[a-z]` match depends on the locale too, and `*` covers every reading.
      return /[$`{/]/.test(part.text) ? undefined : [{ value: part.value, glob: "*" }];
    case "BraceExpansion":
      return /^\{[\w./-]+(,[\w./-]+)+\}$/.test(part.text) ? part.text.slice(1, -1).split(",").map(literal) : undefined;
    default:
      return undefined;
  }
}

/** Whether bash may find a list in braces where the parser saw plain text, as it does in `{a}b,c}`. */
function hidesExpansion({ text, parts }: Word): boolean {
  const plain = parts?.map((part) => (part.type === "Literal" ? part.text : "")).join("") ?? text;
  return /^[^{]*\{[^,]*,[^}]*\}/.test(plain.replace(/\\./gs, ""));
}

/** The words that a parsed word becomes: several where it holds `{a,b}`. */
export function argsOf(word: CommandArgument, home: string): Arg[] {
  const { text } = word;
  if (word.type === "Assignment") return [/^[\w=+.,/:@-]*$/.test(text) ? { text, value: text } : { text }];
  if (/^~[^/]|^\w+\+?=(.*:)?~/.test(text)) return [{ text }];
  if (hidesExpansion(word)) return [{ text }];
  let words = [literal(word.parts ? "" : word.value)];
  for (const part of word.parts ?? []) {
    const pieces = piecesOf(part);
    if (!pieces || words.length * pieces.length > MAX_BRACE_WORDS) return [{ text }];
    words = words.flatMap((start) =>
      pieces.map((end) => ({ value: start.value + end.value, glob: start.glob + end.glob })),
    );
  }
  const isGlob = word.parts?.some((part) => part.type === "Glob");
  const atHome = (path: string): string => (text.startsWith("~") ? home + path.slice(1) : path);
  return words.map(({ value, glob }) => {
    if (isGlob && value.includes("\\")) return { text };
    return { text: words.length > 1 ? value : text, value: atHome(value), glob: isGlob ? atHome(glob) : undefined };
  });
}

/** The word's value, if it is certain. */
export const fixed = (arg: Arg | undefined): string | undefined => (arg?.glob ? undefined : arg?.value);

/** The program that a word names, wherever it lies. */
export const programOf = (arg: Arg | undefined): string => basename(fixed(arg) ?? "");

/** The program's name when it is the system's own: a bare name, or a path into a system folder. */
export const systemProgramOf = (arg: Arg | undefined): string | undefined =>
  /^(?:(?:\/usr)?\/bin\/)?([^/]+)$/.exec(fixed(arg) ?? "")?.[1];

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** Every path that a glob may match. Undefined when there are too many to look at, or one has no name in UTF-8. */
export function expandGlob(glob: string, cwd: string): string[] | undefined {
  let paths = [""];
  let entries = 0;
  for (const [index, segment] of glob.split("/").entries()) {
    const next: string[] = [];
    for (const path of paths) {
      const folder = index === 0 ? "" : `${path}/`;
      if (!/(?<!\\)\*/.test(segment)) {
        next.push(folder + segment.replaceAll("\\*", "*"));
        continue;
      }
      // Before bash 5.2, `.*` matches `..` as well.
      const names = [...namesIn(pathFrom(cwd, folder)), ".."];
      entries += names.length;
      if (entries > MAX_GLOB_ENTRIES) return undefined;
      for (const name of names) {
        if (name.startsWith(".") === segment.startsWith(".") && matchesWildcard(segment, name))
          next.push(folder + name);
      }
    }
    paths = next;
  }
  return paths.some((path) => path.includes("\ufffd")) ? undefined : paths;
}
