import { resolve } from "node:path";
import picomatch from "picomatch";
import { absolutePath } from "./caller-paths.ts";
import type { Caller } from "./tool.ts";

const WILDCARD = /[*?[{\\]|^!|[@+]\(/;
/** A file name that ripgrep and picomatch read alike, such as `*.{ts,tsx}`. */
const PLAIN_NAME = /^(?!.*\*\*)[\w.*-]*(\{[\w.*-]+(,[\w.*-]+)+\}[\w.*-]*)?$/;
const PLAIN_FOLDER = /^\.?\w[\w.-]*$/;

export interface FilePattern {
  /** Takes a path from the folder that is searched. */
  matches(path: string): boolean;
  /** Lets ripgrep skip most of what cannot match. */
  ripgrepArgs: string[];
  /** The name of a folder that every match lies somewhere under. */
  folderName?: string;
}

/**
 * Moves the folders before a glob's first wildcard onto the path, so that only they are walked. A glob may be absolute
 * or climb with `..`, so this is also the folder that the gate must judge.
 */
export function locate(glob: string, path: string, caller: Caller): { folder: string; rest: string } {
  const parts = glob.split("/");
  const firstWild = parts.findIndex((part) => WILDCARD.test(part));
  const rest = parts.slice(firstWild).join("/");
  const fixed = glob.slice(0, glob.length - rest.length);
  return {
    folder: fixed.startsWith("~/") ? absolutePath(fixed, caller) : resolve(absolutePath(path, caller), fixed),
    rest: rest || "**",
  };
}

/** Matching is ours, because ripgrep's own `--glob` brings ignored files back in. Its file types do not. */
export function filePattern(glob: string): FilePattern {
  // Picomatch reads bare brackets as a group, but they are far more often a name, as in `app/(auth)`.
  const matches = picomatch(/[@!+*?]\(/.test(glob) ? glob : glob.replace(/(?<!\\)[()]/g, "\\$&"), {
    dot: true,
    flags: "s",
  });
  if (glob.startsWith("!")) return { matches, ripgrepArgs: [] };
  const parts = glob.split("/");
  const name = parts.at(-1) ?? "";
  const byName = /\w/.test(name) && PLAIN_NAME.test(name) ? [`--type-add=wanted:${name}`, "--type=wanted"] : [];
  const ripgrepArgs = glob.includes("**") ? byName : [...byName, `--max-depth=${parts.length}`];
  return { matches, ripgrepArgs, folderName: requiredFolder(parts) };
}

/** The last plain folder of a glob. Inside braces or a group, one could be just a choice among others. */
function requiredFolder(parts: string[]): string | undefined {
  const end = parts.findIndex((part) => /[{[(\\]/.test(part));
  return parts.some((part) => part.includes("|"))
    ? undefined
    : parts.slice(0, end).findLast((part) => PLAIN_FOLDER.test(part));
}
