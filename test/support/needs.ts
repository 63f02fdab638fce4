import { spawnSync } from "node:child_process";

/** For `test.skipIf(lacks("bwrap", "--version"))`. In CI nothing is skipped, so a missing program fails its tests. */
export const lacks = (program: string, ...args: string[]) =>
  !process.env.CI && spawnSync(program, args, { stdio: "ignore" }).status !== 0;
