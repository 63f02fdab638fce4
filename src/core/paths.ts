import { lstatSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";

const MAX_LINKS = 40;

/** `path` from `folder`, or undefined when it lies elsewhere. Both are absolute and normalised. */
export function below(folder: string, path: string): string | undefined {
  if (path === folder) return "";
  const prefix = folder === "/" ? folder : `${folder}/`;
  return path.startsWith(prefix) ? path.slice(prefix.length) : undefined;
}

export const isInside = (folder: string, path: string): boolean => below(folder, path) !== undefined;

/** Leaves `..` in place: after a link, only the file system knows where it leads. */
export const pathFrom = (folder: string, path: string): string => (isAbsolute(path) ? path : `${folder}/${path}`);

/** What is at a path, without following a last link. Undefined when nothing can be seen there. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export const isFolder = (path: string): boolean => entryAt(path)?.isDirectory() ?? false;

export function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

/** Where an absolute path leads, whether or not it exists. A dangling link counts: a write creates its target. */
export function destinationOf(path: string, links = 0): string {
  const missing: string[] = [];
  let existing = path;
  for (; existing !== "/" && !entryAt(existing); existing = dirname(existing)) missing.push(basename(existing));
  const rest = missing.reverse().join("/");
  try {
    let real = realpathSync.native(existing);
    if (!missing.includes("..")) return join(real, rest);
    // `missing/../link` is `link` once the folder has been made, and a later `..` climbs from where that leads.
    for (const [at, name] of missing.entries()) {
      real = join(real, name);
      if (links < MAX_LINKS && entryAt(real)?.isSymbolicLink())
        return destinationOf([real, ...missing.slice(at + 1)].join("/"), links + 1);
    }
    return destinationOf(real, links);
  } catch {
    const target = links < MAX_LINKS ? linkTarget(existing) : undefined;
    return target
      ? destinationOf(`${pathFrom(dirname(existing), target)}/${rest || "."}`, links + 1)
      : join(existing, rest);
  }
}

/** The nearest folder, from `folder` upwards, that holds an entry of this name. */
export function nearestWith(name: string, folder: string): string | undefined {
  if (entryAt(join(folder, name))) return folder;
  return folder === "/" ? undefined : nearestWith(name, dirname(folder));
}
