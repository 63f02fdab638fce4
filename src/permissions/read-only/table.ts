import { parseOptions, type Syntax } from "../shell/options.ts";
import { readGit } from "./git.ts";
import { type Reader, valuesIn } from "./reading.ts";
import { readFind, readGrep, readRipgrep } from "./searches.ts";

/** Its operands are not paths. */
const printer =
  (syntax: Syntax, operand = /^/): Reader =>
  (tokens) =>
    parseOptions(tokens, syntax)?.operands.every(({ value }) => operand.test(value)) ? {} : undefined;

const lister =
  (syntax: Syntax): Reader =>
  (tokens) => {
    const operands = parseOptions(tokens, syntax)?.operands;
    return operands && { names: operands.length > 0 ? valuesIn(operands) : ["."] };
  };

const viewer =
  (syntax: Syntax, maxFiles = Number.POSITIVE_INFINITY): Reader =>
  (tokens) => {
    const operands = parseOptions(tokens, syntax)?.operands;
    return operands && operands.length <= maxFiles ? { contents: valuesIn(operands) } : undefined;
  };

/** Its first operand is a program in a language of its own, of which a harmless part is let through. */
const interpreter =
  (syntax: Syntax, isHarmless: (program: string) => boolean): Reader =>
  (tokens) => {
    const [program, ...files] = parseOptions(tokens, syntax)?.operands ?? [];
    return program && !program.isExpanded && isHarmless(program.value) ? { contents: valuesIn(files) } : undefined;
  };

// Brackets may hold the slash that seems to end a pattern, so they are let through only without one.
const SED_TEXT = String.raw`(?:[^\\/[\n]|\\[^[\n]|\[\^?[^\]\\/[\n^][^\]\\/[\n]*\])*`;
const SED_ADDRESS = String.raw`(?:\d+|\$|/${SED_TEXT}/)`;
const SED_COMMAND = String.raw`(?:${SED_ADDRESS}(?:,(?:\+\d+|${SED_ADDRESS}))?)?(?:[pdq=]|s/${SED_TEXT}/(?:[^\\/\n]|\\.)*/[gpI]*)`;
const SED_SCRIPT = new RegExp(`^${SED_COMMAND}(?:; ?${SED_COMMAND})*;?$`);
const AWK_PRINT = /^(NR ?[<>=]+ ?\d+( ?&& ?NR ?[<>=]+ ?\d+)? ?)?(\{ ?print[$\w, ]*\})?$/;

const FILE_TEST = /^-[defhLrswx]$/;
const readTest: Reader = (tokens) => {
  if (tokens.some((token) => token.isExpanded)) return undefined;
  const [first = "", second = "", ...rest] = valuesIn(tokens).slice(tokens[0]?.value === "!" ? 1 : 0);
  if (rest.length === 0 && FILE_TEST.test(first)) return { names: [second] };
  return (rest.length === 0 && /^-[nz]$/.test(first)) || (rest.length === 1 && /^!?=$/.test(second)) ? {} : undefined;
};

const DIGITS = "-0123456789";
const ends = viewer({ flags: `${DIGITS} -qv`, values: "-nc --lines --bytes" });
const files = viewer({});
const tree = lister({ flags: "-adfFhiC --dirsfirst --gitignore --noreport --prune", values: "-LIP" });
const comparison = viewer({ flags: "-abBiNqrsuwy --brief --color --recursive --unified", values: "-U" });

/** Commands that change nothing, given these options. Any other option makes one an ordinary command. */
export const READERS = new Map<string, Reader>(
  Object.entries({
    ":": () => ({}),
    true: () => ({}),
    false: () => ({}),
    exit: () => ({}),
    echo: () => ({}),
    // `-v` and `%n` set variables.
    printf: ([format]) =>
      format && !format.isExpanded && !/^-|%[^a-zA-Z]*[hjlLtz]*n/.test(format.value) ? {} : undefined,
    basename: printer({}),
    dirname: printer({}),
    date: printer({ flags: "-uR", attached: "-I" }, /^\+/),
    id: printer({ flags: "-gnu" }),
    nproc: printer({}),
    pwd: printer({ flags: "-LP" }),
    seq: printer({ flags: "-w", values: "-s" }),
    tr: printer({ flags: "-cds" }),
    uname: printer({ flags: "-amnoprsv" }),
    whoami: printer({}),
    which: printer({ flags: "-a" }, /^[^/]+$/),
    type: printer({ flags: "-apt" }, /^[^/]+$/),
    command: (tokens) => (tokens[0]?.value === "-v" ? {} : undefined),
    set: (tokens) => (/^-[eux]*(o pipefail)?$/.test(valuesIn(tokens).join(" ")) ? {} : undefined),

    cd: (tokens) =>
      tokens.length === 1 && !tokens[0]?.value.startsWith("-") ? { names: valuesIn(tokens) } : undefined,
    test: readTest,
    "[": (tokens, cwd) => (tokens.at(-1)?.value === "]" ? readTest(tokens.slice(0, -1), cwd) : undefined),
    ls: lister({
      flags: "-1aAcCdFgGhiklmnopqrRsStuUvxX --all --almost-all --color --group-directories-first",
      values: "--ignore --sort --time-style",
    }),
    du: lister({ flags: "-abchkmsx --apparent-size", values: "-d --exclude --max-depth" }),
    df: lister({ flags: "-hikT" }),
    stat: lister({ values: "-c --format --printf" }),
    // To `tree`, the letters after `-I` are further options, and `-o` writes.
    tree: (tokens, cwd) => (tokens.some(({ value }) => /^-\w*[LIP]./s.test(value)) ? undefined : tree(tokens, cwd)),
    realpath: lister({}),
    readlink: lister({ flags: "-f" }),
    find: readFind,

    cat: viewer({ flags: "-AbeEnstTv --number" }),
    head: ends,
    tail: ends,
    wc: viewer({ flags: "-clLmw --bytes --chars --lines --words" }),
    nl: viewer({ values: "-bnsvw" }),
    cut: viewer({ flags: "-s", values: "-bcdf" }),
    sort: viewer({ flags: "-bdfghMnrsuVz --reverse --unique", values: "-kt" }),
    // A second operand is the file that it writes.
    uniq: viewer({ flags: "-cdiu" }, 1),
    column: viewer({ flags: "-t", values: "-s" }),
    comm: viewer({ flags: "-123" }),
    cmp: viewer({ flags: "-ls" }),
    file: viewer({ flags: "-bi --mime --mime-type" }),
    od: viewer({ flags: "-bcx", values: "-AjNt" }),
    paste: viewer({ flags: "-s", values: "-d" }),
    rev: files,
    tac: files,
    md5sum: files,
    sha1sum: files,
    sha256sum: files,
    sed: interpreter({ flags: "-nEr" }, (script) => SED_SCRIPT.test(script)),
    awk: interpreter({ values: "-F", stopsAtOperand: true }, (program) => AWK_PRINT.test(program)),
    jq: interpreter({ flags: "-cejrsS" }, (filter) => !/\b(env|ENV|import|include|modulemeta)\b/.test(filter)),
    diff: (tokens, cwd) => {
      const reading = comparison(tokens, cwd);
      return reading && { ...reading, walk: { followsLinks: true } };
    },
    grep: readGrep,
    egrep: readGrep,
    fgrep: readGrep,
    rg: readRipgrep,
    git: readGit,
  } satisfies Record<string, Reader>),
);
