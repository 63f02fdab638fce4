// Every file that this folder puts before a model is read here, so one check keeps a clone to its own files.
import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { errnoOf, messageOf } from "../core/fault.ts";
import { entryAt, isInside } from "../core/paths.ts";
import { isEnvFile } from "../permissions/protected-paths.ts";

export const MAX_FILE_BYTES = 256 * 1024;
const MAX_ENTRIES = 2000;

/** What a project's files may lead to. The user's own files have no fence. */
export interface Fence {
  /** Real paths. */
  folders: readonly string[];
  hides(path: string): boolean;
}

/** Hears of a file that is not used, and why. */
export type Report = (path: string, reason: string) => void;

export const leftOut = (name: string, reason: string): string => `${name} is left out: ${reason}.`;

/** Runs `work`, and reports what it throws as the reason that `path` is not used. */
export function attempt<T>(path: string, report: Report, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    const errno = errnoOf(error);
    // A system error's own text would name the place that a link leads to.
    report(
      path,
      errno === "ENOENT" ? "its link leads nowhere" : errno ? `it cannot be read (${errno})` : messageOf(error),
    );
    return undefined;
  }
}

function realPathWithin(path: string, fence: Fence | undefined): string {
  const real = realpathSync.native(path);
  if (!fence) return real;
  const folder = fence.folders.find((each) => isInside(each, real));
  if (folder === undefined) {
    throw new Error("it leads outside the project, to a folder that permissions.additionalDirectories does not list");
  }
  if (/\/\.git(\/|$)/i.test(real.slice(folder.length)) || fence.hides(real) || fence.hides(path)) {
    throw new Error("the agent may not read it unasked");
  }
  return real;
}

/** A file's text, with no BOM and with LF endings. Throws the reason when it cannot be used. */
export function readText(path: string, fence?: Fence): string {
  const real = realPathWithin(path, fence);
  const stats = statSync(real);
  if (!stats.isFile()) throw new Error("it is not a plain file");
  if (isEnvFile(real)) throw new Error("it may hold secrets");
  if (stats.size > MAX_FILE_BYTES) throw new Error(`it is over ${MAX_FILE_BYTES >> 10} KiB`);
  const bytes = readFileSync(real);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error("it is not UTF-8 text; save it as UTF-8");
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
}

/** The Markdown files below a folder, in order of name. Nothing is looked for beside or below a `leaf` file. */
export function markdownBelow(top: string, fence: Fence | undefined, report: Report, leaf?: string): string[] {
  const files: string[] = [];
  const visited = new Set<string>();
  let entries = 0;
  function visit(path: string): void {
    if (!statSync(path).isDirectory()) {
      if (!leaf && /(?<!\/readme)\.md$/i.test(path)) files.push(path);
      return;
    }
    const real = realPathWithin(path, fence);
    if (visited.has(real)) return;
    visited.add(real);
    const names = readdirSync(real).filter((name) => !name.startsWith("."));
    const found = path !== top && names.find((name) => name.toLowerCase() === leaf?.toLowerCase());
    if (found) files.push(join(path, found));
    for (const child of found ? [] : names.sort().map((name) => join(path, name))) {
      if (++entries > MAX_ENTRIES) return;
      attempt(child, report, () => visit(child));
    }
  }
  if (entryAt(top)) attempt(top, report, () => visit(top));
  if (entries > MAX_ENTRIES) report(`${top}/…`, `only a folder's first ${MAX_ENTRIES} entries are read`);
  return files;
}
