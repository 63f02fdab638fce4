// Models read files with `cat` whatever they are told, and a process costs fifty times as much as the reading.
import { readFileSync } from "node:fs";
import { destinationOf, entryAt, isInside, pathFrom } from "../core/paths.ts";
import type { Command, CommandResult } from "../launcher/command.ts";

/** What `cat FILE` would give for one small file inside `root`. Undefined for any other command, which then runs. */
export function plainCat({ argv, cwd, maxOutputBytes }: Command, root: string): CommandResult | undefined {
  const [program, name, ...more] = argv;
  if (program !== "cat" || !name || /^-|\/$/.test(name) || more.length > 0) return undefined;
  const path = pathFrom(cwd, name);
  const stats = entryAt(path);
  if (!stats?.isFile() || stats.size === 0 || stats.size > maxOutputBytes) return undefined;
  if (!isInside(root, destinationOf(path))) return undefined;
  try {
    return { exitCode: 0, timedOut: false, stdout: readFileSync(path, "utf8"), stderr: "", omittedBytes: 0 };
  } catch {
    return undefined;
  }
}
