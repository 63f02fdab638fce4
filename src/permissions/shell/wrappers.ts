import { type Arg, fixed, programOf, systemProgramOf } from "./args.ts";
import { hasOption, parseOptions, type Syntax, valuesOf } from "./options.ts";

/** What a command runs in its turn. */
export interface Inner {
  /** The outer program does nothing else, so it needs no permission of its own. */
  isTransparent?: boolean;
  /** Commands that it does run. */
  commands?: { args: Arg[]; assignments?: Arg[]; isElsewhere?: boolean }[];
  script?: string;
  /** Commands and scripts that it may run, where its options are not known. Only deny and ask rules look at them. */
  guesses?: (Arg[] | string)[];
  /** It runs commands that cannot be seen from here. */
  isOpaque?: boolean;
}

const wrapper = (syntax: Syntax = {}): Syntax => ({ ...syntax, stopsAtOperand: true });
const WRAPPERS = new Map<string, Syntax>([
  ["builtin", wrapper()],
  ["command", wrapper({ flags: "-p" })],
  ["env", wrapper()],
  ["exec", wrapper()],
  ["nice", wrapper({ values: "-n --adjustment" })],
  ["nohup", wrapper()],
  ["stdbuf", wrapper({ values: "-ioe" })],
  ["time", wrapper({ flags: "-p" })],
  ["timeout", wrapper({ flags: "-v --foreground --preserve-status", values: "-ks --kill-after --signal" })],
  ["xargs", wrapper({ flags: "-0rt --null --no-run-if-empty", values: "-nPI --max-args --max-procs" })],
]);

/** Programs that take a command among their arguments → how many operands of their own may come before it. */
const LAUNCHERS = new Map<string, number>([
  ...`arch bunx busybox bwrap caffeinate doas eval fakeroot ionice ltrace npx nsenter parallel runuser script setsid
      strace sudo trap unbuffer unshare watch xvfb-run ${[...WRAPPERS.keys()].join(" ")}`
    .split(/\s+/)
    .map((name): [string, number] => [name, 0]),
  ...["chroot", "chrt", "flock", "su", "taskset"].map((name): [string, number] => [name, 1]),
]);
/** Package managers that do the same after `run` or `exec`. */
const RUNNERS = new Set(["bundle", "conda", "npm", "pipenv", "pnpm", "poetry", "uv", "yarn"]);
const SHELLS = new Set(["bash", "sh", "dash", "zsh", "ksh", "ash", "fish"]);
const FIND_ACTIONS = new Set(["-exec", "-execdir", "-ok", "-okdir"]);
const UNKNOWN: Arg = { text: "…" };

const isAssignment = (arg: Arg): boolean => /^\w+=/.test(arg.value ?? arg.text);
const isOption = (arg: Arg | undefined): boolean => /^[-+]./.test(arg?.value ?? "");

/** Words that hold the placeholder of `find` or `xargs` are not known until it has been filled in. */
const filled = (args: readonly Arg[], placeholder: string, feed?: Arg["feed"]): Arg[] =>
  args.map((arg) =>
    arg.value?.includes(placeholder) ? { text: arg.text, feed: arg.value === placeholder ? feed : undefined } : arg,
  );

function unwrap(program: string, args: readonly Arg[], piped: readonly Arg[] | undefined): Inner | undefined {
  const syntax = WRAPPERS.get(program);
  const tokens = args.map((arg) => ({ value: arg.value ?? "", isExpanded: fixed(arg) === undefined }));
  const parsed = syntax && parseOptions(tokens, syntax);
  if (!parsed) return undefined;
  let inner = args.slice(args.length - parsed.operands.length);
  if (program === "timeout" && fixed(inner.shift()) === undefined) return undefined;
  const assignments =
    program === "env"
      ? inner.splice(
          0,
          Math.max(
            0,
            inner.findIndex((arg) => !isAssignment(arg)),
          ),
        )
      : [];
  if (inner.length === 0 || isAssignment(inner[0] as Arg)) return undefined;
  if (program === "xargs") {
    const placeholder = valuesOf(parsed, "-I").at(-1);
    const isByNull = hasOption(parsed, "-0 --null");
    const feed = piped && { source: piped, separator: isByNull ? /\0/ : /\n/ };
    inner = placeholder ? filled(inner, placeholder, feed) : [...inner, { ...UNKNOWN, feed }];
  }
  return { isTransparent: true, commands: [{ args: inner, assignments }] };
}

/** Without knowing which options take a value, any word up to the first sure operand may start the command. */
function guess(args: readonly Arg[], ownOperands: number): Inner {
  const guesses: (Arg[] | string)[] = [];
  let operands = 0;
  for (const [index, arg] of args.entries()) {
    const isSure = !isOption(arg) && !isOption(args[index - 1]) && !isAssignment(arg) && !/^\d/.test(arg.text);
    const value = arg.value?.replace(/^(--[\w-]+=|-S)/, "");
    // `trap` runs such a word alone, while `env -S` and `watch` add the words after it.
    if (value && /[\s;|&$`'"\\<>({*?[]/.test(value))
      guesses.push(value, [value, ...args.slice(index + 1).map(({ text }) => text)].join(" "));
    else if (!isOption(arg) && !isAssignment(arg)) guesses.push(args.slice(index));
    if (isSure && ++operands > ownOperands) break;
  }
  return { guesses: [...new Set(guesses)] };
}

function inShell(program: string, args: readonly Arg[], isSystem: boolean): Inner | undefined {
  const start = args.findIndex((arg, index) => !isOption(arg) && !/^[-+]\w*[oO]$/.test(args[index - 1]?.value ?? ""));
  const options = args.slice(0, start < 0 ? undefined : start).map((arg) => arg.value ?? "");
  const script = fixed(args[start]);
  if (!options.some((option) => /^-\w*c/.test(option))) {
    const readsStdin = start < 0 || options.some((option) => /^-\w*s/.test(option));
    if (readsStdin) return options.includes("--version") ? undefined : { isOpaque: true };
    return sourced(args[start]);
  }
  // Another shell splits `$'…'` differently, and so may run what bash takes for text.
  if (script === undefined || (program !== "bash" && script.includes("$'"))) return { isOpaque: true };
  const isBash = program === "bash" || (program === "sh" && !/&>|\$"|[{[]|\(\(|\btime\b/.test(script));
  const isPlain = options.every((option) => /^(-[celuxo]+|pipefail)$/.test(option));
  return isSystem && isBash && isPlain ? { isTransparent: true, script } : { guesses: [script] };
}

/** A script file is a program like any other, but a stream is commands that we cannot see. */
const sourced = (file: Arg | undefined): Inner | undefined =>
  /^(<\(|\/dev\/|\/proc\/|-$)/.test(file?.value ?? file?.text ?? "") ? { isOpaque: true } : undefined;

function inFind(args: readonly Arg[]): Inner | undefined {
  const commands: Inner["commands"] = [];
  let isTransparent = false;
  for (const [start, action] of args.entries()) {
    if (!FIND_ACTIONS.has(action.value ?? "")) continue;
    const endsHere = (arg: Arg, at: number): boolean =>
      arg.value === ";" || (arg.value === "+" && args[at - 1]?.value === "{}");
    const end = args.findIndex((arg, at) => at > start && endsHere(arg, at));
    // One last `-exec` is the same as listing the files and handing them on.
    isTransparent = commands.length === 0 && action.value === "-exec" && end === args.length - 1;
    const source = [...args.slice(0, start), { text: "-print0", value: "-print0" }];
    const isQuiet = !args.slice(0, start).some(({ value = "" }) => /^-(print|ls)/.test(value));
    const feed = isTransparent && isQuiet ? { source, separator: /\0/ } : undefined;
    if (isTransparent) commands.push({ args: source });
    const inner = filled(args.slice(start + 1, end < 0 ? undefined : end), "{}", feed);
    commands.push({ args: inner, isElsewhere: action.value?.endsWith("dir") });
    if (isTransparent) break;
  }
  return commands.length > 0 ? { isTransparent, commands } : undefined;
}

/** `piped` is the command whose output this one reads, where that is plain to see. */
export function innerOf(command: readonly Arg[], piped?: readonly Arg[]): Inner | undefined {
  const [name, ...args] = command;
  const program = programOf(name);
  const isSystem = systemProgramOf(name) !== undefined;
  const first = args[0]?.value ?? "";
  if (SHELLS.has(program)) return inShell(program, args, isSystem);
  if (program === "source" || program === ".") return sourced(args[0]);
  if (program === "find") return inFind(command);
  if (program === "command" && /^-[vV]$/.test(first)) return undefined;
  if (RUNNERS.has(program) && /^(run|exec|dlx)$/.test(first)) return guess(args.slice(1), 0);
  // These give a command another name.
  const renames = program === "alias" || program === "hash";
  if (renames ? args.length > 0 : program === "git" && args.some((arg) => /^alias\.[\w-]+=/.test(arg.value ?? ""))) {
    return first === "-r" ? undefined : { isOpaque: true };
  }
  const ownOperands = LAUNCHERS.get(program);
  if (ownOperands === undefined) return undefined;
  if (program === "eval") {
    const words = args.map(fixed);
    return words.includes(undefined) ? { isOpaque: true } : { guesses: [words.join(" ")] };
  }
  const takesInput = program === "xargs" || program === "parallel";
  const words = takesInput && args.length > 0 ? [...filled(args, "{}"), UNKNOWN] : args;
  return (isSystem && unwrap(program, args, piped)) || guess(words, ownOperands);
}
