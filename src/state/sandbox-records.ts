// What the sandbox leaves in the state folder about a workspace's protected paths. Settings must know of it too.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { hashOf } from "../core/text.ts";

export const scratchFolders = (home: string): string => join(home, "sandbox");

export const scratchFolder = (home: string, workspace: string): string =>
  join(scratchFolders(home), hashOf(workspace).slice(0, 16));

/** Where protected paths that appeared during a command are moved to. */
export const setAsideFolder = (home: string, workspace: string): string =>
  join(home, "set-aside", hashOf(workspace).slice(0, 16));

/** A protected path that no mount can guard. It must stay as it is: absent, or a link to `target`. */
export interface Watched {
  path: string;
  target?: string;
}

/** In the scratch folder, with a pid after it: a command's watched paths, from its start until they are restored. */
export const WATCH_LIST = "watching-";

const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

function textOf(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return ""; // Its command has just ended.
  }
}

/** What confined commands could have put in place by now. One that is not running was killed before it could tidy up. */
export function watchedIn(home: string, workspace: string): (Watched & { isRunning: boolean })[] {
  const folder = scratchFolder(home, workspace);
  return namesIn(folder)
    .filter((name) => name.startsWith(WATCH_LIST))
    .flatMap((name) => {
      const isRunning = textOf(`/proc/${name.slice(WATCH_LIST.length)}/cmdline`).includes(folder);
      const pairs = textOf(join(folder, name)).matchAll(/([^\0]+)\0([^\0]*)\0/g);
      return [...pairs].map(([, path = "", target]) => ({ path, target: target || undefined, isRunning }));
    });
}

/** It may be the user's own file, and a background job may have ended with nobody reading its output. */
export function setAsideNotices(home: string, project: string): string[] {
  const folder = setAsideFolder(home, project);
  const names = new Set(namesIn(folder).flatMap((each) => namesIn(join(folder, each))));
  if (names.size === 0) return [];
  return [
    `Moved out of the project, having appeared while a sandboxed command ran: ${[...names].join(", ")}. Take back what is yours from ${folder}, then delete that folder.`,
  ];
}
