import { basename, dirname, join, resolve } from "node:path";
import { Fault } from "../../core/fault.ts";
import { isHidden } from "../judge-path.ts";
import { pathsNamedBy } from "../path-rules.ts";
import { destinationOf, entryAt, isInside, linkTarget } from "../paths.ts";
import { GOVERNING_NAMES, isEnvFile, isGoverningName } from "../protected-paths.ts";
import { type Finding, survey } from "../survey.ts";
import type { Workspace } from "../workspace.ts";

/** What a confined command may do with the file system, in real paths. The longest path that covers a file decides. */
export interface Layout {
  writable: string[];
  readOnly: string[];
  /** Read-only where they would be writable. Unlike `readOnly`, this never opens what is hidden. */
  guarded: string[];
  hidden: string[];
  /** Folders that may not be renamed, since a rule's path runs through them. */
  pinned: string[];
  /** Protected paths in writable folders that must stay as they are: absent, or a link to `target`. */
  watched: { path: string; target?: string }[];
}

const ENV_FILES = [".env", ".env.local", ".env.development", ".env.production", ".env.test"];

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

/** `surveyAround` looks in a folder that the command can only read, and may answer from a moment ago. */
export async function layoutOf(
  workspace: Workspace,
  surveyAround: (folder: string) => Promise<Finding[]>,
): Promise<Layout> {
  const { ground, top } = workspace;
  const { sandbox } = ground.options.settings;
  // A command could point a link in the workspace anywhere, so settings do not follow one.
  const placeOf = (path: string): string =>
    !path.startsWith("~") && workspace.holds(resolve(workspace.root, path))
      ? resolve(workspace.root, path)
      : ground.settingPath(path);
  const readable = sandbox.readablePaths.map(placeOf);
  const extra = sandbox.writablePaths.map(placeOf).filter((path) => !workspace.holds(path));
  const own = [...workspace.folders, ...extra].filter(
    (path) => !workspace.isCheckout(path) && !workspace.isState(path) && entryAt(path),
  );
  const isOwn = (path: string): boolean => own.some((folder) => isInside(folder, path));
  const layout: Layout = {
    writable: [],
    readOnly: [],
    guarded: [],
    hidden: [...ground.stateFolders],
    pinned: [],
    watched: [],
  };

  const pin = (path: string): void => {
    for (let folder = dirname(path); isOwn(folder) && !own.includes(folder); folder = dirname(folder))
      layout.pinned.push(folder);
  };
  const guard = (path: string): void => {
    const entry = entryAt(path);
    const isLink = entry?.isSymbolicLink();
    if (isOwn(path) && (isLink || (!entry && destinationOf(path) === path && entryAt(dirname(path))))) {
      layout.watched.push({ path, target: isLink ? linkTarget(path) : undefined });
      pin(path);
    }
    if (entry && isOwn(destinationOf(path))) layout.guarded.push(destinationOf(path));
  };
  const hide = (path: string): void => {
    const isOpened =
      [...readable, ...extra].some((opened) => opened === path || opened === destinationOf(path)) &&
      !workspace.ruleFor("deny", ["Read"], path);
    if (!isOpened) layout.hidden.push(destinationOf(path));
  };
  const isRestricted = (path: string): boolean =>
    ["deny" as const, "ask" as const].some((list) => workspace.ruleFor(list, ["Edit"], path));

  for (const folder of own) (isRestricted(`${folder}/`) ? layout.readOnly : layout.writable).push(folder);
  if (workspace.worktree) layout.readOnly.push(workspace.worktree.checkout, workspace.worktree.gitFolder);
  layout.readOnly.push(
    ...readable.filter(
      (path) => !workspace.isState(path) && !isOwn(path) && !workspace.ruleFor("deny", ["Read"], path),
    ),
  );

  const rules = [...ground.pathRules.deny, ...ground.pathRules.ask];
  const named = rules.flatMap((rule) => pathsNamedBy(rule, workspace.bases));
  const around = [workspace.worktree?.checkout ?? ground.project].filter((folder) => !isInside(top, folder));
  const surveys = [
    ...workspace.folders.map((folder) => surveyForSandbox(workspace, folder)),
    ...around.map(surveyAround),
    // A wildcard from `/` or `~` would mean a walk of the whole machine before each command.
    ...rules.flatMap(({ start }) =>
      start && !named.includes(start) ? surveyForSandbox(workspace, start, isInside(start, ground.home)) : [],
    ),
  ];
  for (const { path, ...found } of (await Promise.all(surveys)).flat()) {
    // A link named `.env` that leads to a folder holds no secret, and must not blank that folder out.
    if (found.isHidden && !(found.isLink && entryAt(destinationOf(path))?.isDirectory())) hide(path);
    if (found.isGuarded || found.isHidden) guard(path);
    const isByName = isEnvFile(path) || isGoverningName(basename(path));
    if ((found.isGuarded || found.isHidden) && !isByName && rules.some(({ pattern }) => pattern?.includes("/")))
      pin(path);
  }
  for (const path of [...named, ...ground.credentials, ...ground.stateFolders]) {
    if (isHidden(workspace, entryAt(path)?.isDirectory() ? `${path}/` : path)) hide(path);
  }
  const atRoots = [top, ...workspace.bases].flatMap((folder) =>
    [...GOVERNING_NAMES, ...ENV_FILES].map((name) => join(folder, name)),
  );
  for (const path of new Set([
    ...atRoots,
    ...named,
    ...ground.startupFiles,
    ...ground.credentials,
    ...ground.stateFolders,
  ])) {
    if (!isOwn(path) || isInside(path, top) || extra.includes(path)) continue;
    guard(path);
    if (entryAt(path)) pin(path);
  }
  return layout;
}
