import { readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { destinationOf, entryAt, pathFrom } from "../../core/paths.ts";

const MAX_CONFIG_BYTES = 1 << 20;

/** Keys, in any section, by which a read-only git command runs a program, fetches, or opens a file of the config's choice. */
const RISKY_KEY = new RegExp(
  String.raw`(?:^|\])[ \t]*(${[
    "fsmonitor|external|command|textconv|clean|smudge|process|program|showsignature|alternaterefscommand",
    "promisor|partialclone|submodule|path|file|orderfile|ignorerevsfile|hookspath|worktree",
  ].join("|")})[ \t]*(?:=([^\n]*)|[#;].*)?$`,
  "gim",
);

/** Git keeps every other kind of space as part of a value, so `trim` would name another file than git opens. */
const GIT_BLANKS = /^[ \t\r]+|(?<![ \t\r])[ \t\r]+$/g;

/** Empty when there is no such file, and undefined when it is nothing that we should open. */
function textOf(path: string): string | undefined {
  try {
    const info = statSync(path, { throwIfNoEntry: false });
    if (!info) return "";
    return info.isFile() && info.size < MAX_CONFIG_BYTES ? readFileSync(path, "utf8") : undefined;
  } catch {
    return undefined;
  }
}

/** `git status` and `git diff` may refresh the index, and that runs this hook. */
const hasIndexHook = (hooks: string): boolean => entryAt(join(hooks, "post-index-change")) !== undefined;

function isHarmless(key: string, value: string, top: string, gitFolder: string): boolean {
  if (key === "fsmonitor") return /^(true|false)$/.test(value);
  if (key === "showsignature" || key === "promisor") return value === "false";
  if (/^(clean|smudge|process)$/.test(key)) return /^git-lfs [\w -]+(%f)?$/.test(value);
  if (!/^[\w./-]+$/.test(value)) return false;
  if (key === "worktree") return destinationOf(pathFrom(gitFolder, value)) === top;
  if (key === "hookspath") return !hasIndexHook(resolve(top, value));
  return key === "ignorerevsfile" && value === ".git-blame-ignore-revs" && !entryAt(join(top, value))?.isSymbolicLink();
}

/** A file that holds a path. Bytes that are not UTF-8 would lead us to another folder than git. */
function pointerIn(path: string): string | undefined {
  const text = textOf(path);
  return text?.includes("\ufffd") ? undefined : text?.replace(/(?<![\r\n])[\r\n]+$/, "");
}

/** In a worktree or a submodule, `.git` is a file that names the folder. */
export function gitFolderOf(top: string): string {
  const dotGit = join(top, ".git");
  const pointer = /^gitdir: (.+)$/s.exec(entryAt(dotGit)?.isFile() ? (pointerIn(dotGit) ?? "") : "")?.[1];
  return pointer ? pathFrom(top, pointer) : dotGit;
}

/** Whether git can look at the repository whose `.git` is in `top` without running anything that the repository names. */
export function isInertRepository(top: string): boolean {
  const gitFolder = gitFolderOf(top);
  const shared = pointerIn(`${gitFolder}/commondir`);
  if (shared === undefined || !entryAt(`${gitFolder}/HEAD`)) return false;
  const common = destinationOf(pathFrom(gitFolder, shared || "."));
  return (
    !hasIndexHook(join(common, "hooks")) &&
    [join(common, "config"), `${gitFolder}/config.worktree`]
      .map(textOf)
      .every(
        (config) =>
          config !== undefined &&
          [...config.matchAll(RISKY_KEY)].every(([, key = "", value = ""]) =>
            isHarmless(key.toLowerCase(), value.replace(GIT_BLANKS, ""), top, gitFolder),
          ),
      )
  );
}

/**
 * The top of the repository that git would use in a real folder, if it is inert. Git passes over a damaged `.git`,
 * so every one on the way up counts, and so does a folder laid out as a bare repository, which an agent can write.
 */
export function inertRepositoryAt(start: string): string | undefined {
  let top: string | undefined;
  for (let folder = start; ; folder = dirname(folder)) {
    if (entryAt(join(folder, "HEAD")) && entryAt(join(folder, "refs"))) return undefined;
    if (entryAt(join(folder, "commondir"))) return undefined;
    if (entryAt(join(folder, ".git"))) {
      if (!isInertRepository(folder)) return undefined;
      top ??= folder;
    }
    if (folder === "/") return top ?? start;
  }
}
