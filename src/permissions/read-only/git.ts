import { join, resolve } from "node:path";
import { destinationOf, entryAt, isInside, pathFrom } from "../../core/paths.ts";
import { hasOption, type Parsed, parseOptions, type Syntax, wordsOf } from "../shell/options.ts";
import { inertRepositoryAt } from "./git-repository.ts";
import { type Probe, type Reader, type Reading, valuesIn } from "./reading.ts";

interface Call {
  subcommand: string;
  parsed: Parsed;
  /** Where git runs, after any `-C`. */
  folder: string;
  top: string;
}

/** Options that choose commits or files. */
const CHOOSING_FLAGS =
  "--all --branches --cached --first-parent --merges --no-merges --remotes --reverse --staged --tags --topo-order --merge-base -i";
const CHOOSING_VALUES = "-nSG --after --author --before --grep --max-count --since --skip --until";
/** Options that show or search the content of files. */
const PATCH = "-puUSGW --color-words --patch --unified --word-diff";
/** Options that show something else in place of it. */
const SUMMARY = "-s --name-only --name-status --no-patch --numstat --quiet --raw --shortstat --stat --summary";
/** Options that choose files in ways that a listing of names does not reproduce. */
const ONLY_WITHOUT_PATCH = "--diff-filter --follow --graph";
const HISTORY: Syntax = {
  flags: `${CHOOSING_FLAGS} ${SUMMARY} ${ONLY_WITHOUT_PATCH} -bpuwWz --abbrev --abbrev-commit --check --color --color-words --date
    --decorate --exit-code --format --ignore-all-space --no-color --no-decorate --no-ext-diff --no-renames --no-textconv
    --find-renames --histogram --ignore-blank-lines --ignore-space-change --left-right --minimal --patience
    --oneline --patch --pretty --unified --word-diff`,
  values: CHOOSING_VALUES,
  attached: "-UM",
  count: "-n",
};

const listed = (output: string | undefined, top: string): string[] | undefined =>
  output?.split("\0").flatMap((name) => (name.trim() ? join(top, name.replace(/^\n+/, "")) : []));

/** Whether each word is a commit or no object at all. The hash of a blob or a tree would show content with no path. */
async function areCommitsOrPaths(
  words: string[],
  { folder }: Call,
  probe: Probe,
  mayBeCommits: boolean,
): Promise<boolean> {
  const names = words.flatMap((word) => word.replace(/^\^|\^[!@-]\d*$/, "").split(/\.{2,3}/)).filter(Boolean);
  if (names.length === 0) return true;
  if (names.some((name) => /[:\n]/.test(name))) return false;
  const argv = ["git", "-C", folder, "cat-file", "--batch-check=%(objecttype)"];
  const answer = await probe(argv, names.map((name) => `${name}^{}\n`).join(""));
  return (
    answer
      ?.trimEnd()
      .split("\n")
      .every((line) => line.endsWith(" missing") || (mayBeCommits && line === "commit")) ?? false
  );
}

/** `git show REV:PATH`. */
function readBlobs(call: Call): Reading | undefined {
  const blobs = call.parsed.operands.map(({ value }) => /^([\w./~^@-]+):([^:]*)$/.exec(value) ?? []);
  const revisions = blobs.map(([, revision = ".."]) => revision);
  if (revisions.some((revision) => revision.includes(".."))) return undefined;
  const paths = blobs.map(([, , path = ""]) => resolve(/^\.\.?\//.test(path) ? call.folder : call.top, path));
  return { list: async (probe) => ((await areCommitsOrPaths(revisions, call, probe, true)) ? paths : undefined) };
}

function readHistory(call: Call): Reading | undefined {
  const { subcommand, parsed, folder, top } = call;
  const operands = valuesIn(parsed.operands);
  const revisions = operands.slice(0, parsed.beforeDashes);
  if (subcommand === "show" && revisions.some((word) => word.includes(":"))) return readBlobs(call);
  const reading: Reading = {};
  if (subcommand === "diff") {
    // Given a path outside the repository, or no repository, it compares any two files.
    reading.names = operands.map((operand) => pathFrom(folder, operand));
    const leaves = (path: string): boolean => !isInside(top, resolve(path));
    if (!entryAt(join(top, ".git")) || reading.names.some(leaves)) return undefined;
    reading.entersRepositoriesIn = top;
  }
  const showsContent = hasOption(parsed, `${PATCH} --check`) || (subcommand !== "log" && !hasOption(parsed, SUMMARY));
  if (showsContent && hasOption(parsed, ONLY_WITHOUT_PATCH)) return undefined;
  if (!showsContent && subcommand !== "show") return reading;

  // A glob stands among the operands beside its matches, and git takes it for a pattern that covers them.
  const paths = operands.slice(parsed.beforeDashes);
  const argv = [
    ...["git", "-C", folder, subcommand, ...wordsOf(parsed, `${CHOOSING_FLAGS} ${CHOOSING_VALUES}`)],
    ...["--name-only", "-z", "--no-renames", "--no-relative", "--format=", ...revisions],
    ...(paths.length > 0 ? ["--", ...paths] : []),
  ];
  reading.list = async (probe) => {
    const mayBeCommits = !parsed.operands.slice(0, parsed.beforeDashes).some((token) => token.isExpanded);
    if (!(await areCommitsOrPaths(revisions, call, probe, mayBeCommits))) return undefined;
    return showsContent ? listed(await probe(argv), top) : [];
  };
  return reading;
}

function readTracked(call: Call): Reading | undefined {
  const { parsed, folder, top } = call;
  const skipped = hasOption(parsed, "-e") ? 0 : 1;
  if (skipped && parsed.operands[0]?.isExpanded) return undefined;
  const paths = valuesIn(parsed.operands).slice(skipped);
  // When `--` comes before the pattern, revisions and another `--` may still follow.
  if (paths.includes("--")) return undefined;
  const argv = ["git", "-C", folder, "ls-files", "-z", "--full-name", "--", ...paths];
  return {
    list: async (probe) =>
      (await areCommitsOrPaths(paths, call, probe, false)) ? listed(await probe(argv), top) : undefined,
  };
}

const names = (): Reading => ({});
/** With an operand and no `--list`, these make a branch or a tag. */
const listOnly = ({ parsed }: Call): Reading | undefined =>
  parsed.operands.length === 0 || hasOption(parsed, "-l --list") ? {} : undefined;
const only =
  (operands: RegExp) =>
  ({ parsed }: Call): Reading | undefined =>
    operands.test(valuesIn(parsed.operands).join(" ")) ? {} : undefined;

const SUBCOMMANDS = new Map<string, [Syntax, (call: Call) => Reading | undefined]>([
  ["log", [HISTORY, readHistory]],
  ["show", [HISTORY, readHistory]],
  ["diff", [HISTORY, readHistory]],
  [
    "status",
    [
      { flags: "-bsz --branch --ignored --porcelain --short --untracked-files", attached: "-u" },
      ({ top }) => ({ entersRepositoriesIn: top }),
    ],
  ],
  [
    "grep",
    [{ flags: "-cEFhHiIlLnoPvw --count --ignore-case --line-number --name-only", values: "-ABCe" }, readTracked],
  ],
  [
    "blame",
    [
      { flags: "-elsw --date --line-porcelain --porcelain", values: "-L" },
      ({ parsed, folder }) => ({ contents: valuesIn(parsed.operands).map((path) => pathFrom(folder, path)) }),
    ],
  ],
  [
    "ls-files",
    [{ flags: "-cdimosz --modified --cached --exclude-standard --full-name --ignored --others --stage" }, names],
  ],
  ["ls-tree", [{ flags: "-dlrtz --full-tree --long --name-only" }, names]],
  [
    "rev-parse",
    [
      {
        flags:
          "-q --abbrev-ref --git-dir --is-inside-work-tree --short --show-prefix --show-toplevel --symbolic-full-name --verify",
      },
      names,
    ],
  ],
  ["rev-list", [{ flags: "--all --count --left-right --max-count --no-merges", values: "-n" }, names]],
  ["shortlog", [{ flags: "-ens --all --no-merges --since" }, names]],
  ["describe", [{ flags: "--abbrev --always --long --tags" }, names]],
  ["merge-base", [{ flags: "--is-ancestor" }, names]],
  ["check-ignore", [{ flags: "-v" }, names]],
  [
    "branch",
    [
      {
        flags: "-arv --all --list --no-color --no-merged --remotes --show-current",
        values: "--contains --format --merged --sort",
      },
      listOnly,
    ],
  ],
  ["tag", [{ flags: "-l --list", attached: "-n", values: "--contains --sort" }, listOnly]],
  ["remote", [{ flags: "-v --verbose" }, only(/^(get-url \w+)?$/)]],
  ["reflog", [{ flags: "--oneline", values: "-n", count: "-n" }, only(/^(show)?$/)]],
  ["symbolic-ref", [{ flags: "-q --short" }, only(/^HEAD$/)]],
  ["config", [{ flags: "--get" }, only(/^(user\.(name|email)|remote\.\w+\.url)$/)]],
  ["stash", [{}, only(/^list$/)]],
  ["worktree", [{}, only(/^list$/)]],
]);

const GLOBAL: Syntax = { flags: "-P --no-optional-locks --no-pager", values: "-C", stopsAtOperand: true };

/** Git starts no pager here, since a command has no terminal. */
export const readGit: Reader = (tokens, cwd) => {
  const global = parseOptions(tokens, GLOBAL);
  const [subcommand, ...rest] = global?.operands ?? [];
  const [syntax, read] = SUBCOMMANDS.get(subcommand?.value ?? "") ?? [];
  // `%G` or `%(signature)` in a format has signatures checked by another program.
  if (!global || !subcommand || !syntax || !read || rest.some(({ value }) => /%G|%\(\*?signature/.test(value)))
    return undefined;
  const parsed = parseOptions(rest, syntax);
  const moves = global.options.filter(({ name }) => name === "-C");
  const folder = destinationOf(moves.reduce((from, { value = "" }) => pathFrom(from, value), cwd));
  const top = parsed && inertRepositoryAt(folder);
  const reading = parsed && top && read({ subcommand: subcommand.value, parsed, folder, top });
  return reading ? { ...reading, names: [folder, ...(reading.names ?? [])], isGit: true } : undefined;
};
