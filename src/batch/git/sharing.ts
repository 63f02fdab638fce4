import { existsSync, lstatSync, statSync } from "node:fs";
import { mkdir, readdir, readlink, symlink } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { isInside } from "../../core/paths.ts";
import type { Worktree } from "./worktree.ts";

/** What tools write into node_modules as they run, so each worktree needs its own. */
const SCRATCH_ENTRY = /^\.(cache|tmp|vite.*|package-lock\.json)$/;
/** Folders that may hold a workspace's links to its own packages. */
const HOLDS_LINKS = /^@|^\.bin$/;

/** Gives a worktree paths of the checkout that no commit holds, looking for each in `folder` and in each above it. */
export async function share(worktree: Worktree, names: readonly string[], folder: string): Promise<void> {
  const { checkout } = worktree.repository;
  let hasShared = false;
  for (let above = folder; isInside(checkout, above); above = dirname(above)) {
    for (const source of names.map((name) => join(above, name))) {
      const copy = worktree.folderFor(source);
      if (!existsSync(source) || lstatSync(copy, { throwIfNoEntry: false })) continue;
      await mkdir(dirname(copy), { recursive: true });
      await (statSync(source).isDirectory() ? linkEntries(source, copy, checkout) : symlink(source, copy));
      hasShared = true;
    }
    if (above === checkout) break;
  }
  if (hasShared) await worktree.leaveOutNewFiles();
}

/**
 * A folder of links, not a link to the folder: `npm ci` would empty the user's own through that, a `node_modules/`
 * pattern would not ignore it, and a workspace's checks would run the checkout's code in place of the task's.
 */
async function linkEntries(source: string, copy: string, checkout: string): Promise<void> {
  await mkdir(copy);
  for (const entry of await readdir(source, { withFileTypes: true })) {
    if (SCRATCH_ENTRY.test(entry.name)) continue;
    const [from, to] = [join(source, entry.name), join(copy, entry.name)];
    const target = entry.isSymbolicLink() ? await readlink(from) : from;
    if (entry.isDirectory() && HOLDS_LINKS.test(entry.name)) await linkEntries(from, to, checkout);
    else await symlink(isInside(checkout, resolve(source, target)) ? target : from, to);
  }
}
