import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** The folder that holds all state. */
export const stateFolder = (env: Readonly<Record<string, string | undefined>>): string =>
  resolve(env.RUNTIME_HOME || join(homedir(), ".runtime"));
