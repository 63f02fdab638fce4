import { basename, dirname, isAbsolute, resolve } from "node:path";
import { destinationOf, entryAt, isFolder, pathFrom } from "../../core/paths.ts";
import { significantAssignments } from "../command-rules.ts";
import { isHidden, judgeRead } from "../judge-path.ts";
import type { Objection } from "../objection.ts";
import { type Arg, expandGlob, systemProgramOf, type Token } from "../shell/args.ts";
import type { Step } from "../shell/parse-script.ts";
import { survey } from "../survey.ts";
import type { Workspace } from "../workspace.ts";
import { isInertRepository } from "./git-repository.ts";
import type { Probe, Reading } from "./reading.ts";
import { READERS } from "./table.ts";

export interface Inquiry {
  workspace: Workspace;
  probeIn(cwd: string): Probe;
  /** The sandbox will hide what must not be read. */
  isConfined: boolean;
  /** Something else already allows the command, so only restricted paths matter. */
  isAllowed: boolean;
  /** An earlier part of the command may have written files, so what is on disk now proves nothing. */
  isStale: boolean;
}

const MAX_NAMES = 20_000;

/** These lead somewhere else for the command than they do for us. */
export const isPerProcess = (path: string): boolean =>
  /^\/(proc\/(thread-)?self|dev\/(?!null$|stdin$))/.test(resolve(path));

/** Whether the shell could find a program of this name in a folder that an agent can write to. */
export function isShadowed(workspace: Workspace, name: Arg | undefined, cwd: string): boolean {
  const program = name?.value ?? "";
  if (program.includes("/")) return false;
  return (workspace.ground.options.env.PATH ?? "").split(":").some((entry) => {
    const isWritable =
      !isAbsolute(entry) || workspace.holds(entry) || entry.startsWith(workspace.ground.options.project);
    return isWritable && entryAt(resolve(cwd, entry, program)) !== undefined;
  });
}

const restrictsNoRead = ({ mode, ground }: Workspace): boolean =>
  mode === "bypass" && ground.pathRules.deny.length === 0;

/** The names that `find` or `git ls-files` would hand on. */
async function fedNames(
  { source, separator }: NonNullable<Arg["feed"]>,
  cwd: string,
  inquiry: Inquiry,
): Promise<string[] | undefined> {
  // Listing them first is worth its time only where a name could change the verdict.
  if (inquiry.isConfined || restrictsNoRead(inquiry.workspace)) return undefined;
  const argv = source.flatMap((arg) => (arg.glob ? [] : (arg.value ?? [])));
  if (argv.length < source.length || !(argv[0] === "find" || (argv[0] === "git" && argv[1] === "ls-files")))
    return undefined;
  if ((await judgeAt(source, cwd, { ...inquiry, isAllowed: false }))?.length !== 0) return undefined;
  const names = (await inquiry.probeIn(cwd)(argv))?.split(separator).filter(Boolean);
  // Unless told otherwise, xargs splits at blanks and reads quotes.
  return separator.test("\n") && names?.some((name) => /[\s'"\\\0]/.test(name)) ? undefined : names;
}

async function tokensOf(args: readonly Arg[], cwd: string, inquiry: Inquiry): Promise<Token[] | undefined> {
  const tokens: Token[] = [];
  for (const { value, glob, feed } of args) {
    if (value !== undefined && !glob) {
      tokens.push({ value });
      continue;
    }
    if (inquiry.isStale) return undefined;
    const names = glob ? expandGlob(glob, cwd) : feed && (await fedNames(feed, cwd, inquiry));
    if (!names || names.length > MAX_NAMES || names.some((name) => /^[-(!]|\ufffd/.test(name))) return undefined;
    // A stand-in goes first, so that no name escapes its check by being taken for a pattern.
    if (glob || names.length > 0) tokens.push({ value: value ?? "{}", isExpanded: names.length > 0 });
    for (const name of names) tokens.push({ value: name, isExpanded: true });
  }
  return tokens;
}

/** The paths below a walk's start that need a closer look. */
async function walked(
  start: string,
  walk: NonNullable<Reading["walk"]>,
  workspace: Workspace,
): Promise<string[] | undefined> {
  const findings = await survey(workspace, start, (name) => walk.skipsFolder?.(name) ?? false);
  const met = findings?.filter((found) => {
    const name = basename(found.path);
    if (found.isLink) return walk.followsLinks;
    return found.isHidden && !(found.isFolder ? walk.skipsFolder?.(name) : walk.skipsFile?.(name));
  });
  const leadsToFolder = (path: string): boolean => isFolder(destinationOf(path));
  return met?.some((found) => found.isLink && leadsToFolder(found.path)) ? undefined : met?.map((found) => found.path);
}

async function areRepositoriesInert(top: string, workspace: Workspace): Promise<boolean> {
  const findings = await survey(
    workspace,
    workspace.holds(top) ? top : workspace.top,
    (name) => name === ".git" || name === "node_modules",
  );
  return findings?.every(({ path }) => basename(path) !== ".git" || isInertRepository(dirname(path))) ?? false;
}

/** The files that a command would read without naming them, less those that are plainly free. */
async function furtherPaths(
  { list, walk }: Reading,
  named: string[],
  workspace: Workspace,
  probe: Probe,
): Promise<string[] | undefined> {
  const starts = named.map((path) => destinationOf(path));
  // A program lists paths under the name that it was given, which may be a link.
  const isLinked = named.some((path, index) => resolve(path) !== starts[index]);
  const needsLook = (path: string): boolean =>
    isLinked || !workspace.holds(resolve(path)) || isHidden(workspace, resolve(path));
  const lists = [list ? (await list(probe))?.filter(needsLook) : []];
  if (walk) for (const folder of starts.filter(isFolder)) lists.push(await walked(folder, walk, workspace));
  return lists.every((paths) => paths !== undefined) ? lists.flat() : undefined;
}

const NARROW_IT =
  "The command would read it along with other files: narrow it, or use the Grep tool, which leaves it out.";

async function judgeAt(
  [name, ...args]: readonly Arg[],
  cwd: string,
  inquiry: Inquiry,
): Promise<Objection[] | undefined> {
  const { workspace, isConfined, isAllowed } = inquiry;
  const { mode, env } = workspace.ground.options;
  const program = systemProgramOf(name) ?? "";
  const reader = READERS.get(program);
  if (!reader || isShadowed(workspace, name, cwd)) return undefined;
  // `$?` is the one variable that tells nothing.
  if (program === "echo" && args.every(({ text }) => !/[$`*?[<>]/.test(text.replaceAll("$?", "")))) return [];
  const tokens = await tokensOf(args, cwd, inquiry);
  const reading = tokens && reader(tokens, cwd);
  if (!tokens || !reading || (inquiry.isStale && (reading.isGit || reading.list))) return undefined;
  if (reading.isGit && (env.GIT_DIR || env.GIT_WORK_TREE)) return undefined;

  // A glob or a feed shows names whatever the program does with them, but no more than `ls` of their folder would.
  const expanded = new Set(tokens.flatMap(({ value, isExpanded }) => (isExpanded ? pathFrom(cwd, value) : [])));
  const names = [
    ...(reading.names ?? []).map((path) => pathFrom(cwd, path)).filter((path) => !expanded.has(path)),
    ...[...expanded].filter((path) => !workspace.holds(destinationOf(path))),
  ];
  const contents = (reading.contents ?? [])
    .filter((path) => !/^(-|\/dev\/(null|stdin))$/.test(path))
    .map((path) => pathFrom(cwd, path));
  if ([...names, ...contents].some(isPerProcess)) return undefined;
  const mayLeave = isAllowed || isConfined;
  const direct = [
    ...names.map((path) => judgeRead(workspace, path, { isNameOnly: true, mayLeave })),
    ...contents.map((path) => judgeRead(workspace, path, { mayLeave })),
  ].filter((objection) => objection !== undefined);
  const isMasked = isConfined && !reading.isGit;
  if (isMasked || direct.some(({ decision }) => decision === "deny"))
    return direct.filter(({ decision }) => decision === "deny");
  if (restrictsNoRead(workspace)) return direct;

  const nested = !isConfined && mode !== "bypass" && reading.entersRepositoriesIn;
  if (nested && !(await areRepositoriesInert(nested, workspace))) return undefined;
  const further = await furtherPaths(reading, contents, workspace, inquiry.probeIn(cwd));
  if (!further) return undefined;
  for (const path of further) {
    const objection = judgeRead(workspace, path, { mayLeave });
    if (objection) direct.push({ ...objection, reason: `${objection.reason} ${NARROW_IT}` });
    if (objection?.decision === "deny") break;
  }
  return direct;
}

/** What stands against a step that only reads, from every folder that it may run in. Undefined when it may do more. */
export async function judgeReading(step: Step, inquiry: Inquiry): Promise<Objection[] | undefined> {
  if (!step.cwds || significantAssignments(step).length > 0) return undefined;
  let objections: Objection[] = [];
  for (const cwd of step.cwds) {
    const found = await judgeAt(step.args, cwd, inquiry);
    if (!found) return undefined;
    objections = objections.concat(found);
  }
  return objections;
}
