import { dirname, join, resolve } from "node:path";
import { Fault } from "../../core/fault.ts";
import { destinationOf, entryAt, isFolder, isInside, linkTarget } from "../../core/paths.ts";
import { type Watched, watchedIn } from "../../state/sandbox-records.ts";
import { isHidden } from "../judge-path.ts";
import { pathsNamedBy } from "../path-rules.ts";
import { GOVERNING_NAMES, isEnvFile } from "../protected-paths.ts";
import { type Finding, survey } from "../survey.ts";
import type { Workspace } from "../workspace.ts";

/** What a confined command may do with the file system, in real paths. The longest path that covers a file decides. */
export interface Layout {
  writable: string[];
  readOnly: string[];
  /** Read-only where they would be writable. Unlike `readOnly`, this never opens what is hidden. */
  guarded: string[];
  hidden: string[];
  /** Folders that may not be renamed, since that would take a protected path out of sight. */
  pinned: string[];
  watched: Watched[];
}

export const emptyLayout = (): Layout => ({
  writable: [],
  readOnly: [],
  guarded: [],
  hidden: [],
  pinned: [],
  watched: [],
});

/** The usual secret files of the folders above a project, such as a monorepo's root, which are too large to look through. */
function envFilesAbove(folder: string): string[] {
  if (folder === "/") return [];
  const parent = dirname(folder);
  const names = [".env", ".env.local", ".env.development", ".env.production", ".env.test"];
  return [...names.map((name) => join(parent, name)).filter(entryAt), ...envFilesAbove(parent)];
}

/** Looks for paths that need care below a folder. */
export async function surveyForSandbox(workspace: Workspace, folder: string, isShallow = false): Promise<Finding[]> {
  const { deny, ask } = workspace.ground.pathRules;
  // These two are large, and hold what is public or read-only already.
  const skipped = [".git", "node_modules"].filter(
    (name) => ![...deny, ...ask].some(({ pattern }) => pattern?.includes(name)),
  );
  const findings = await survey(workspace, folder, (name) => isShallow || skipped.includes(name));
  if (findings) return findings;
  throw new Fault("tool_failed", `${folder} holds too many folders for the sandbox to find its protected files.`, {
    remedy: "Work in a smaller folder.",
  });
}

/** A command could point a link in the workspace anywhere, so a setting does not follow one. */
function placeOf(workspace: Workspace, setting: string): string {
  const inside = resolve(workspace.root, setting);
  return !setting.startsWith("~") && workspace.holds(inside) ? inside : workspace.ground.settingPath(setting);
}

class Planner {
  readonly layout = emptyLayout();
  private readonly workspace: Workspace;
  /** The workspace and the folders that settings add to it. */
  private readonly own: string[];
  /** What the sandbox settings name. */
  private readonly opened: string[];
  /** What a running command may have planted. It goes when that one ends, and must not be taken for the real thing. */
  private readonly unsettled: Watched[];

  constructor(workspace: Workspace) {
    const { ground, worktree } = workspace;
    const { readablePaths, writablePaths } = ground.options.settings.sandbox;
    const readable = readablePaths.map((path) => placeOf(workspace, path));
    const writable = writablePaths.map((path) => placeOf(workspace, path)).filter((path) => !workspace.holds(path));
    this.workspace = workspace;
    this.unsettled = watchedIn(ground.stateFolder, workspace.top).filter(({ isRunning }) => isRunning);
    this.opened = [...readable, ...writable].filter(
      (path) => !workspace.isState(path) && !workspace.ruleFor("deny", ["Read"], path),
    );
    this.own = [...workspace.folders, ...writable].filter(
      (path) => !workspace.isCheckout(path) && !workspace.isState(path) && entryAt(path),
    );

    for (const folder of this.own) {
      const isRestricted = workspace.restriction(["Edit"], `${folder}/`);
      (isRestricted ? this.layout.readOnly : this.layout.writable).push(folder);
    }
    if (worktree) this.layout.readOnly.push(worktree.checkout, worktree.gitFolder);
    this.layout.readOnly.push(...this.opened.filter((path) => !this.isOwn(path)));
  }

  private isOwn(path: string): boolean {
    return this.own.some((folder) => isInside(folder, path));
  }

  private pinParents(path: string): void {
    for (let folder = dirname(path); this.isOwn(folder) && !this.own.includes(folder); folder = dirname(folder)) {
      this.layout.pinned.push(folder);
    }
  }

  /** Keeps a path as it is, even if that is absent. */
  guard(path: string): void {
    if (!this.isOwn(path) || this.own.some((folder) => isInside(path, folder))) return;
    const [real, target] = [destinationOf(path), linkTarget(path)];
    const unsettled = this.unsettled.find((watched) => watched.path === path);
    // A Python environment may be a folder named `.env`. It is free to change, but not to give way to a file.
    const isEnvironment = isEnvFile(path) && isFolder(path);
    const isAbsent = !entryAt(path) && real === path && entryAt(dirname(path));
    if (unsettled || target || isAbsent || isEnvironment) this.layout.watched.push(unsettled ?? { path, target });
    if (isEnvironment) return;
    if (entryAt(real) && this.isOwn(real)) this.layout.guarded.push(real);
    this.pinParents(path);
    this.pinParents(real);
  }

  hide(path: string): void {
    const real = destinationOf(path);
    if (!this.opened.includes(path) && !this.opened.includes(real)) this.layout.hidden.push(real);
  }

  /** For a path that is known by its name, and not found by looking. */
  hideIfSecret(path: string): void {
    if (isHidden(this.workspace, isFolder(destinationOf(path)) ? `${path}/` : path)) this.hide(path);
  }
}

/** `surveyAround` looks in a folder that the command can only read, and may answer from a moment ago. */
export async function layoutOf(
  workspace: Workspace,
  surveyAround: (folder: string) => Promise<Finding[]>,
): Promise<Layout> {
  const { ground, top } = workspace;
  const rules = [...ground.pathRules.deny, ...ground.pathRules.ask];
  const named = rules.flatMap((rule) => pathsNamedBy(rule, workspace.bases));
  const project = workspace.worktree?.checkout ?? ground.project;
  const hasSkills = isFolder(ground.skillsFolder) && !isHidden(workspace, `${ground.skillsFolder}/`);
  const surveys = await Promise.all([
    ...workspace.folders.map((folder) => surveyForSandbox(workspace, folder)),
    isInside(top, project) ? [] : surveyAround(project),
    hasSkills ? surveyAround(ground.skillsFolder) : [],
    // A wildcard from `/` or `~` would mean a walk of the whole machine before each command.
    ...rules.map(({ start }) =>
      start && !named.includes(start) ? surveyForSandbox(workspace, start, isInside(start, ground.home)) : [],
    ),
  ]);

  const planner = new Planner(workspace);
  const guarded = new Set([
    ...named,
    ...ground.startupFiles,
    ...workspace.scripts,
    ...ground.credentials,
    ...ground.stateFolders,
  ]);
  for (const folder of [top, ...workspace.bases]) {
    for (const name of [...GOVERNING_NAMES, ".env"]) guarded.add(join(folder, name));
  }
  for (const { path, ...found } of surveys.flat()) {
    // A link named `.env` that leads to a folder holds no secret, and must not blank that folder out.
    if (found.isHidden && !(found.isLink && isFolder(destinationOf(path)))) planner.hide(path);
    if (found.isHidden || found.isGuarded) guarded.add(path);
  }
  for (const path of guarded) planner.guard(path);
  for (const path of [...named, ...ground.credentials, ...envFilesAbove(project)]) planner.hideIfSecret(path);
  for (const path of ground.stateFolders) planner.hide(path);
  if (hasSkills) planner.layout.readOnly.push(ground.skillsFolder);
  return planner.layout;
}
