import { dirname, join } from "node:path";
import { resolveWithHome } from "../core/home.ts";
import { below, destinationOf, isInside, nearestWith } from "../core/paths.ts";
import type { Policy } from "../permissions/policy.ts";
import type { LoadedSettings } from "../settings/load.ts";
import type { Fence } from "./files.ts";

export type Sight = Pick<Policy, "hides" | "worktree">;

/** The folders from the repository's root down to `folder`. Outside a repository they start at the project. */
export function foldersDownTo(folder: string, project: string): string[] {
  const top = nearestWith(".git", folder) ?? (isInside(project, folder) ? project : folder);
  const folders = [folder];
  for (let at = folder; at !== top; folders.unshift(at)) at = dirname(at);
  return folders;
}

function moved(path: string, from: string, to: string): string {
  const rest = below(from, path);
  return rest === undefined ? path : join(to, rest);
}

/** A worktree task knows a path of the main checkout only by its own copy. */
export const ownCopy = (path: string, { worktree }: Sight): string =>
  worktree && !isInside(worktree.top, path) ? moved(path, worktree.checkout, worktree.top) : path;

export const checkoutCopy = (path: string, { worktree }: Sight): string =>
  worktree ? moved(path, worktree.top, worktree.checkout) : path;

/** `path` from `folder`, where `~` is the client's home. */
export const pathIn = (folder: string, path: string, { context }: LoadedSettings): string =>
  resolveWithHome(folder, path, context.env.HOME);

/** Files found in `folder` may lead to what lies in it, or in the project that holds it. */
export function fenceAround(folder: string, loaded: LoadedSettings, sight: Sight): Fence {
  const { project } = loaded.context;
  const holder = [ownCopy(project, sight), project].find((each) => isInside(each, folder)) ?? folder;
  const additional = loaded.settings.permissions.additionalDirectories.map((path) => pathIn(project, path, loaded));
  return { folders: [holder, ...additional].map((path) => destinationOf(path)), hides: (path) => sight.hides(path) };
}
