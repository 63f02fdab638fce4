import { isAbsolute, posix, relative } from "node:path";
import picomatch from "picomatch";
import { Fault } from "../../core/fault.ts";
import { listFiles } from "../../tools/list-files.ts";
import type { Row } from "./rows.ts";
import { MAX_INPUT_BYTES, tooLarge } from "./source.ts";

/**
 * A row for each file of the project that matches a pattern, and none that starts with `!`. Ignored files are left out.
 * Those of `earlier` that match get one too, and are `gone` if they are no longer there.
 */
export async function rowsOfFiles(
  patterns: readonly string[],
  project: string,
  earlier: Iterable<string>,
): Promise<{ rows: Row[]; gone: Set<string> }> {
  const tidy = (glob: string): string => (isAbsolute(glob) ? relative(project, glob) : glob.replace(/^\.\//, ""));
  const matches = picomatch(patterns.filter((glob) => !glob.startsWith("!")).map(tidy), {
    ignore: patterns.filter((glob) => glob.startsWith("!")).map((glob) => tidy(glob.slice(1))),
  });
  const files = new Set((await allFiles(project)).filter((file) => matches(file)));
  const gone = new Set([...earlier].filter((file) => !files.has(file) && matches(file)));
  const rows = [...files, ...gone].sort().map((path) => {
    // A command would take a name that starts with a dash for an option.
    const file = path.startsWith("-") ? `./${path}` : path;
    const { dir, base, name } = posix.parse(file);
    return {
      place: path,
      values: new Map(Object.entries({ id: path, file, dir: dir || ".", name: base, stem: name })),
    };
  });
  return { rows, gone };
}

async function allFiles(project: string): Promise<string[]> {
  const limits = { timeoutMs: 120_000, maxOutputBytes: MAX_INPUT_BYTES };
  const { files, stderr, exitCode, omittedBytes } = await listFiles(project, limits);
  if (omittedBytes > 0) throw tooLarge(`${project} has too many files`);
  if (exitCode === 0 || exitCode === 1) return files;
  throw new Fault("bad_input", `Cannot list all files of ${project}: ${stderr.trim() || "it took too long"}.`, {
    remedy: "Narrow --project, or list the files in a task file.",
  });
}
