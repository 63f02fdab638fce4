// Git would take a tracked file that is hidden for changed or deleted, and `git diff` would fail or print it.
// So commands see a copy of its index that tells it to pass over those files.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { destinationOf, entryAt, isInside, nearestWith } from "../../core/paths.ts";
import { gitFolderOf } from "../read-only/git-repository.ts";
import type { Workspace } from "../workspace.ts";
import { type Enclosure, inBubblewrap } from "./bubblewrap.ts";
import { succeeds } from "./programs.ts";

const SKIP_HIDDEN = `export GIT_INDEX_FILE=$(mktemp /run/index/XXXXXX) GIT_LITERAL_PATHSPECS=1
cp -p "$0" "$GIT_INDEX_FILE" && git ls-files -z -- "$@" | git update-index -z --skip-worktree --stdin &&
  mv -f "$GIT_INDEX_FILE" /run/index/index`;

const copies = new WeakMap<Workspace, { key: string; isReady: Promise<boolean> }>();

/** The mount that puts the copy in the index's place, if one is needed. It is made again when either changes. */
export async function indexWithoutHidden(
  workspace: Workspace,
  bwrap: string,
  enclosure: Enclosure,
): Promise<Enclosure["mounted"]> {
  const top = nearestWith(".git", workspace.top);
  if (!top) return undefined;
  const hidden = [...new Set(enclosure.layout.hidden)].filter((path) => isInside(top, path) && entryAt(path));
  if (hidden.length === 0) return undefined;
  const index = destinationOf(`${gitFolderOf(top)}/index`);
  const changedMs = entryAt(index)?.ctimeMs;
  if (changedMs === undefined) return undefined;
  const folder = join(enclosure.scratch, "index");
  const key = [changedMs, ...hidden].join("\0");
  let copy = copies.get(workspace);
  if (copy?.key !== key) {
    mkdirSync(folder, { recursive: true });
    const mounted = ["--bind", folder, "/run/index"];
    const script = ["/bin/sh", "-c", SKIP_HIDDEN, index, ...hidden];
    const { argv, argvAgain } = inBubblewrap(bwrap, { ...enclosure, mounted, cwd: top }, script);
    copy = { key, isReady: succeeds(workspace, argv, { argvAgain, env: workspace.ground.options.env }) };
    copies.set(workspace, copy);
  }
  const source = join(folder, "index");
  return (await copy.isReady) && entryAt(source)?.isFile() ? ["--ro-bind", source, index] : undefined;
}
