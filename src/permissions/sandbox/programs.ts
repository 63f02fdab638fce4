// The system's programs that the sandbox is made of.
import { isAbsolute, join } from "node:path";
import { destinationOf, entryAt } from "../../core/paths.ts";
import type { Command } from "../../launcher/command.ts";
import type { Workspace } from "../workspace.ts";

export const CHORE = { owner: "sandbox", timeoutMs: 60_000, maxOutputBytes: 4096 };

/** The first on the PATH that no agent can have put there. */
export const findProgram = (project: Workspace, name: string): string | undefined =>
  (project.ground.options.env.PATH ?? "")
    .split(":")
    .filter(isAbsolute)
    .map((folder) => join(folder, name))
    .find((path) => entryAt(path) && !project.holds(destinationOf(path)));

export const succeeds = ({ ground }: Workspace, argv: readonly string[], more?: Partial<Command>): Promise<boolean> =>
  ground.options.launcher.run({ argv, cwd: "/", env: {}, ...CHORE, ...more }).then(
    ({ exitCode }) => exitCode === 0,
    () => false,
  );
