// Which files a project has: the same for Glob and Grep, for `batch --each`, and for `@` in the client.
import { join } from "node:path";
import { entryAt, nearestWith } from "../core/paths.ts";
import type { Command, CommandResult, Environment } from "../launcher/command.ts";
import { Launcher } from "../launcher/launcher.ts";

let program: Promise<string> | undefined;
/** An install with `--omit=optional` has no ripgrep of its own. */
export const ripgrepProgram = (): Promise<string> =>
  (program ??= import("@vscode/ripgrep").then(
    ({ rgPath }) => rgPath,
    () => "rg",
  ));

/** Hidden files count, and those that git ignores do not. Each name ends with a NUL. */
export function fileArgs(root: string): string[] {
  // Outside a repository ripgrep skips .gitignore. Inside one, this flag would apply those of outer folders too.
  const isLoose = entryAt(join(root, ".gitignore")) && !nearestWith(".git", root);
  return ["--no-config", "--hidden", "--glob=!.git", "--null", ...(isLoose ? ["--no-require-git"] : [])];
}

/** The first two lead to git's global ignore file. */
export const ripgrepEnv = ({ HOME = "", XDG_CONFIG_HOME = "", PATH = "" }: Partial<Environment>): Environment => ({
  HOME,
  XDG_CONFIG_HOME,
  PATH,
});

/** For a client, which has no host's launcher to hand. The result says whether the limits cut the list short. */
export async function listFiles(
  root: string,
  limits: Pick<Command, "timeoutMs" | "maxOutputBytes">,
): Promise<CommandResult & { files: string[] }> {
  const argv = [await ripgrepProgram(), "--files", ...fileArgs(root)];
  const launcher = new Launcher();
  const result = await launcher
    .run({ argv, cwd: root, env: ripgrepEnv(process.env), owner: "listing", ...limits })
    .finally(() => launcher.close());
  return { ...result, files: result.stdout.split("\0").slice(0, -1) };
}
