import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** The folder that holds all state. */
export const stateFolder = (env: Readonly<Record<string, string | undefined>>): string =>
  resolve(env.RUNTIME_HOME || join(homedir(), ".runtime"));

/** `path` from `folder`, or from `home` where it starts with `~`. With no home, `~` is a name like any other. */
export const resolveWithHome = (folder: string, path: string, home: string | undefined): string =>
  resolve(folder, home && /^~(\/|$)/.test(path) ? home + path.slice(1) : path);
