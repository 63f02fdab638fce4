import picomatch from "picomatch";

const WILDCARD = /[*?[{\\]|^!|[@+]\(/;
/** A file name that ripgrep and picomatch read alike, such as `*.{ts,tsx}`. */
const PLAIN_NAME = /^(?!.*\*\*)[\w.*-]*(\{[\w.*-]+(,[\w.*-]+)+\}[\w.*-]*)?$/;

export interface FilePattern {
  /** Takes a path from the folder that is searched. */
  matches(path: string): boolean;
  /** Lets ripgrep skip most of what cannot match. */
  ripgrepArgs: string[];
}

/** Splits off the folders before the first wildcard, so that only they need be walked. */
export function splitPattern(glob: string): { folder: string; rest: string } {
  const parts = glob.split("/");
  const firstWild = parts.findIndex((part) => WILDCARD.test(part));
  const fixed = firstWild === -1 ? parts.length - 1 : firstWild;
  return {
    folder: parts.slice(0, fixed).join("/") + (fixed > 0 ? "/" : ""),
    rest: parts.slice(fixed).join("/") || "*",
  };
}

/** Matching is ours, because ripgrep's own `--glob` brings ignored files back in. Its file types do not. */
export function filePattern(glob: string): FilePattern {
  // Picomatch reads bare brackets as a group, but they are far more often a name, as in `app/(auth)`.
  const matches = picomatch(/[@!+*?]\(/.test(glob) ? glob : glob.replace(/(?<!\\)[()]/g, "\\$&"), { dot: true });
  if (glob.startsWith("!")) return { matches, ripgrepArgs: [] };
  const parts = glob.split("/");
  const name = parts.at(-1) ?? "";
  const byName = /\w/.test(name) && PLAIN_NAME.test(name) ? [`--type-add=wanted:${name}`, "--type=wanted"] : [];
  return { matches, ripgrepArgs: glob.includes("**") ? byName : [...byName, `--max-depth=${parts.length}`] };
}
