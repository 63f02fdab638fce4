import { pathFrom } from "../../core/paths.ts";
import { matchesWildcard } from "../rules.ts";
import { hasOption, type Parsed, parseOptions, type Syntax, valuesOf, wordsOf } from "../shell/options.ts";
import { type Reader, valuesIn } from "./reading.ts";

const FIND_WORDS = new Set(
  "( ) ! -a -and -o -or -not -depth -empty -executable -ls -print -print0 -prune -quit -readable -true -xdev".split(
    " ",
  ),
);
const FIND_TESTS =
  /^-(i?name|i?path|i?regex|i?wholename|regextype|type|size|perm|user|m(ax|in)depth|[acm](time|min)|printf)$/;

export const readFind: Reader = (tokens) => {
  const start = tokens.findIndex(({ value }) => /^[-(!]/.test(value));
  const expression = start < 0 ? [] : tokens.slice(start);
  if (expression.some((token) => token.isExpanded)) return undefined;
  for (let index = 0; index < expression.length; index++) {
    const word = expression[index]?.value ?? "";
    if (FIND_TESTS.test(word)) index++;
    else if (!FIND_WORDS.has(word)) return undefined;
  }
  const paths = valuesIn(tokens.slice(0, tokens.length - expression.length));
  return { names: paths.length > 0 ? paths : ["."] };
};

/** The first operand is the pattern, unless an option gave one. */
function searched(parsed: Parsed, patternOptions: string): string[] | undefined {
  if (hasOption(parsed, patternOptions)) return valuesIn(parsed.operands);
  return parsed.operands[0]?.isExpanded ? undefined : valuesIn(parsed.operands.slice(1));
}

const GREP: Syntax = {
  flags: `-0123456789abcEFGhHiIlLnoPqrRsvwxzZ --color --colour --count --extended-regexp --files-with-matches
    --files-without-match --fixed-strings --ignore-case --invert-match --line-buffered --line-number --no-filename --no-messages --null
    --only-matching --perl-regexp --quiet --recursive --with-filename --word-regexp`,
  values:
    "-ABCem --after-context --before-context --binary-files --exclude --exclude-dir --include --max-count --regexp",
};

export const readGrep: Reader = (tokens) => {
  const parsed = parseOptions(tokens, GREP);
  const paths = parsed && searched(parsed, "-e --regexp");
  if (!parsed || !paths) return undefined;
  if (!hasOption(parsed, "-rR --recursive")) return { contents: paths };

  const [included = [], excluded = [], folders = []] = ["--include", "--exclude", "--exclude-dir"].map((option) =>
    valuesOf(parsed, option).map((pattern) => pattern ?? ""),
  );
  const matches = (patterns: string[], name: string): boolean =>
    patterns.some((pattern) => matchesWildcard(pattern, name));
  // Each filter is believed only in its plain form. Mixed, their order decides, and differently on each system.
  const isPlain = (pattern: string): boolean => /^\*?[\w.-]+\*?$/.test(pattern);
  const skipsFile = (name: string): boolean => {
    if (included.length === 0) return matches(excluded.filter(isPlain), name);
    const startsWithInclude = wordsOf(parsed, "--include --exclude")[0]?.startsWith("--include");
    return (
      Boolean(startsWithInclude) &&
      included.every((pattern) => isPlain(pattern) && !pattern.endsWith("*")) &&
      !matches(included, name)
    );
  };
  return {
    contents: paths.length > 0 ? paths : ["."],
    walk: {
      followsLinks: hasOption(parsed, "-R"),
      skipsFile,
      skipsFolder: (name) => matches(folders.filter(isPlain), name),
    },
  };
};

const RG_FILE_FLAGS = "-u. --hidden --no-ignore --no-ignore-vcs";
const RG_FILE_VALUES = "-gtT --glob --iglob --max-depth --type --type-not";
const RG: Syntax = {
  flags: `${RG_FILE_FLAGS} -0acFHiIlnNoPqsSUvwx --case-sensitive --column --count --count-matches --files
    --files-with-matches --files-without-match --fixed-strings --heading --ignore-case --invert-match --json --line-number
    --multiline --no-filename --no-heading --no-messages --only-matching --pcre2 --smart-case --stats --trim --vimgrep
    --with-filename --word-regexp`,
  values: `${RG_FILE_VALUES} -ABCemMr --after-context --before-context --color --context --max-columns --max-count
    --regexp --replace --sort`,
};

export const readRipgrep: Reader = (tokens, cwd) => {
  const parsed = parseOptions(tokens, RG);
  const given = parsed && searched(parsed, "-e --regexp --files");
  if (!parsed || !given) return undefined;
  const paths = given.length > 0 ? given : ["."];
  if (hasOption(parsed, "--files")) return { names: paths };
  // It passes over `.env` unless a glob, a file type or an ignore file says otherwise, and only it knows them all.
  const argv = ["rg", "--files", "--null", ...wordsOf(parsed, `${RG_FILE_FLAGS} ${RG_FILE_VALUES}`), "--", ...paths];
  return {
    contents: paths,
    list: async (probe) => (await probe(argv))?.split("\0").flatMap((path) => (path ? pathFrom(cwd, path) : [])),
  };
};
