import { basename } from "node:path";
import { shellWord } from "../core/text.ts";
import type { Rule } from "../settings/rule-syntax.ts";
import { matchesWildcard } from "./rules.ts";
import { type Arg, fixed, programOf, systemProgramOf } from "./shell/args.ts";
import type { Step } from "./shell/parse-script.ts";

/** Variables that change how a program prints, and never which program runs. */
const HARMLESS_VARIABLE = /^(CI|NO_COLOR|FORCE_COLOR|TERM|COLUMNS|TZ|LANG|LC_[A-Z]+)=[\w./:+-]*$|^(GIT_)?PAGER=cat$/;
export const significantAssignments = (step: Step): Arg[] =>
  step.assignments.filter((assignment) => !HARMLESS_VARIABLE.test(assignment.text));

/** One spelling for all the ways of quoting a word. */
function spelling(arg: Arg): string {
  const value = fixed(arg);
  if (value === undefined) return arg.text;
  return /^[\p{L}\p{N}_@%+=:,./~^-]+$/u.test(value) ? value : shellWord(value);
}

const textOf = (args: readonly Arg[]): string => args.map(spelling).join(" ");
export const stepText = (step: Step): string => textOf([...significantAssignments(step), ...step.args]);

/** With a name for the agent's folder in place of its path, a rule is the same in every worktree. */
const portable = (text: string, root: string): string =>
  text.split(root).reduce((done, next) => done + (/^[^/\s'";&|)]/.test(next) || root === "/" ? root : "<root>") + next);

/** The rule for exactly this text. */
export const exactRule = (text: string, root: string): string =>
  `Bash(${portable(text.trim(), root).replaceAll("*", "\\*")})`;

const PREFIX_END = /(:|\s+)\*$/;

function matchesText(pattern: string, text: string): boolean {
  if (!PREFIX_END.test(pattern)) return matchesWildcard(pattern, text);
  const prefix = pattern.replace(PREFIX_END, "");
  return matchesWildcard(prefix, text) || matchesWildcard(`${prefix} *`, text);
}

/** `Bash` alone, or a rule that spells out the whole command line. A wildcard never reaches across `&&` or `|`. */
export function allowsWhole(rules: readonly Rule[], command: string, root: string): boolean {
  const texts = [command.trim(), portable(command.trim(), root)];
  return rules.some(
    ({ pattern }) =>
      pattern === undefined || (!/(?<!\\)\*/.test(pattern) && texts.includes(pattern.replaceAll("\\*", "*"))),
  );
}

/** Allow rules are read narrowly: the same words in the same order, and `./git` is not `git`. */
export function allowsStep(rules: readonly Rule[], step: Step, root: string): boolean {
  if (rules.length === 0) return false;
  const [name, ...rest] = step.args;
  const program = systemProgramOf(name);
  const texts = [
    stepText(step),
    portable(stepText(step), root),
    [...step.assignments, ...step.args].map((arg) => arg.text).join(" "),
    ...(program ? [stepText({ ...step, args: [{ text: program }, ...rest] })] : []),
  ];
  if (rules.some(({ pattern = "*" }) => texts.some((text) => matchesText(pattern, text)))) return true;
  // `Bash(timeout 60 make:*)` allows what it wraps; `Bash(timeout:*)` does not allow every command.
  const specific = rules.filter(({ pattern = "" }) => pattern.replace(PREFIX_END, "").includes(" "));
  return step.outer?.role === "wrapper" && allowsStep(specific, step.outer, root);
}

const isOption = (word: string | undefined): boolean => /^-./.test(word ?? "");
const SAME_OPTIONS: Record<string, string> = { "--force": "-f", "--recursive": "-r", "-R": "-r" };
const optionsIn = (word: string): string[] =>
  (word.startsWith("--") ? [word, word.replace(/=.*/s, "")] : [...word.slice(1)].map((letter) => `-${letter}`)).map(
    (option) => SAME_OPTIONS[option] ?? option,
  );

/**
 * Whether the arguments hold the rule's options, in any order or grouping, and begin with its operands.
 * With `isHopeful`, a word that is not known yet is taken to be whatever the rule needs.
 */
function holdsWords(wanted: string[], args: readonly Arg[], isPrefix: boolean, isHopeful: boolean): boolean {
  const mayBe = (arg: Arg, word: string): boolean =>
    isHopeful && (arg.value === undefined || (arg.glob !== undefined && matchesWildcard(arg.glob, word)));
  const given = new Set(args.flatMap(({ value = "" }) => (isOption(value) ? optionsIn(value) : [])));
  const isGiven = (word: string): boolean =>
    (word.startsWith("--") ? optionsIn(word).slice(0, 1) : optionsIn(word)).every((option) => given.has(option));
  // A glob such as `*` could match a file named `-rf`, but only one that starts with a dash is meant to.
  const mayBeGiven = (word: string): boolean => args.some((arg) => !arg.glob?.startsWith("*") && mayBe(arg, word));
  if (!wanted.filter(isOption).every((word) => isGiven(word) || mayBeGiven(word))) return false;

  const operands = wanted.filter((word) => !isOption(word));
  for (const [index, arg] of args.entries()) {
    const next = operands[0];
    if (next === undefined && isPrefix) return true;
    if (isHopeful && arg.value === undefined) return true;
    if (next !== undefined && (matchesWildcard(next, arg.value ?? "") || mayBe(arg, next))) operands.shift();
    // A word after an option may be its value, as in `git -C app push`.
    else if (!isOption(arg.value) && (next === undefined || !isOption(args[index - 1]?.value))) return false;
  }
  return operands.length === 0;
}

/** Deny and ask rules are read widely. `maybe` means that it depends on a word that is not known yet. */
export function restricts({ pattern }: Rule, step: Step): "yes" | "maybe" | "no" {
  if (pattern === undefined) return "yes";
  const [name, ...args] = step.args;
  const program = programOf(name);
  const written = [...step.assignments, ...step.args].map((arg) => arg.text).join(" ");
  const unquoted = [program, ...args.map((arg) => arg.value ?? arg.text)].join(" ");
  if ([written, stepText(step), unquoted].some((text) => matchesText(pattern, text))) return "yes";

  const [wantedProgram = "", ...wanted] = pattern.replace(PREFIX_END, "").split(/\s+/);
  // On macOS, `RM` runs `rm`.
  if (basename(wantedProgram).toLowerCase() !== program.toLowerCase()) return "no";
  const isPrefix = pattern.endsWith("*");
  if (holdsWords(wanted, args, isPrefix, false)) return "yes";
  return holdsWords(wanted, args, isPrefix, true) ? "maybe" : "no";
}

/** For a rule that spans parts, such as `Bash(curl * | sh)`. */
export const restrictsWhole = ({ pattern = "*" }: Rule, command: string): boolean =>
  matchesText(pattern, command.trim());
