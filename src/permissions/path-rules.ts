import { basename, relative, resolve } from "node:path";
import ignore from "ignore";
import { below, destinationOf } from "../core/paths.ts";
import type { Rule } from "../settings/rule-syntax.ts";

export interface PathRule extends Rule {
  /** `bases` are the folders that a relative pattern starts from. A folder's path may end in a slash. */
  covers(path: string, bases: readonly string[]): boolean;
  /** Where the pattern starts, when that is not in the workspace: its path up to the first wildcard. */
  start?: string;
}

const WILDCARD = /(?<!\\)[*?[]/;
const escaped = (path: string): string => path.replace(/[\\*?[\]]| $/g, "\\$&");
const unescaped = (pattern: string): string => pattern.replace(/\\(.)/g, "$1");

function matcher(patterns: string[], ignorecase: boolean): (path: string | undefined) => boolean {
  // `secrets/**` also covers the folder `secrets/`, so that a search of it is judged like its contents.
  const all = patterns.flatMap((pattern) => {
    const folder = /^\/?(.+)\/\*\*$/.exec(pattern)?.[1];
    return folder ? [pattern, `/${folder}/`] : [pattern.replace(/^#/, "\\#")];
  });
  const rules = ignore({ ignorecase, allowRelativePaths: true }).add(all);
  const coversBase = patterns.some((pattern) => /^\/?\*\*$/.test(pattern));
  return (path) => (path === "" ? coversBase : path !== undefined && rules.ignores(path));
}

/** A rule that restricts is read widely: in any letter case, and a bare name such as `*.pem` in any folder at all. */
export function compilePathRule(rule: Rule, restricts: boolean, places: { home: string; project: string }): PathRule {
  const { pattern } = rule;
  if (pattern === undefined) return { ...rule, covers: () => true };

  if (/^(\/\/|~(\/|$)|\.\.(\/|$))/.test(pattern)) {
    const segments = resolve(
      escaped(places.project),
      pattern.replace(/^~/, () => escaped(places.home)),
    ).split("/");
    const firstWild = segments.findIndex((segment) => WILDCARD.test(segment));
    const rest = firstWild < 0 ? [] : segments.splice(firstWild);
    const written = unescaped(segments.join("/")) || "/";
    const start = destinationOf(written);
    const anchored = [written, start].map((folder) => resolve(escaped(folder), ...rest).replace(/^\/$/, "/**"));
    const matches = matcher(anchored, restricts);
    if (!restricts || !pattern.startsWith("..")) return { ...rule, start, covers: (path) => matches(path.slice(1)) };
    // A worktree has its own copy of what lies beside the project.
    const inCheckout = (path: string, base: string): string =>
      base === places.project ? path : resolve(places.project, relative(base, path)) + (path.endsWith("/") ? "/" : "");
    return { ...rule, start, covers: (path, bases) => bases.some((base) => matches(inCheckout(path, base).slice(1))) };
  }

  const matches = matcher([pattern.replace(/^\.(\/|$)/, "/").replace(/^\/$/, "/**")], restricts);
  const floats = restricts && /^(\*\*\/|[^/]+\/?$)/.test(pattern);
  return {
    ...rule,
    covers(path, bases) {
      const inBases = bases.map((base) => below(base, path)).filter((inside) => inside !== undefined);
      return inBases.length > 0 ? inBases.some(matches) : floats && matches(path.slice(1));
    },
  };
}

/** Whether a rule spells out this file's name, rather than reaching it by a wildcard or through its folder. */
export const namesFile = ({ pattern }: Rule, path: string): boolean =>
  pattern !== undefined && unescaped(basename(pattern)) === basename(path);

/** The pattern for one path alone. Inside the root it is relative, and so the same in every worktree. */
export function patternFor(path: string, root: string): string {
  const inside = below(root, path);
  const start = inside === undefined ? "/" : /^\w.*\//.test(inside) ? "" : "./";
  // A rule loses the spaces at its end.
  return start + escaped(inside ?? path).replace(/\\ $|\s$/, (end) => `[${end.at(-1)}]`);
}

/** The one file or folder that a pattern names from each base, if it holds no wildcard but a last `/**`. */
export function pathsNamedBy(rule: PathRule, bases: readonly string[]): string[] {
  const pattern = rule.pattern?.replace(/\/\*\*$/, "");
  if (!pattern || WILDCARD.test(pattern)) return [];
  return rule.start ? [rule.start] : bases.map((base) => resolve(base, `./${unescaped(pattern)}`));
}
