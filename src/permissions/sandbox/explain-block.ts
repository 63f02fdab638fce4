import { resolve } from "node:path";
import { below, destinationOf } from "../../core/paths.ts";
import type { CommandResult } from "../../launcher/command.ts";
import { setAsideFolder } from "../../state/sandbox-records.ts";
import { isHidden } from "../judge-path.ts";
import type { Workspace } from "../workspace.ts";
import { SET_ASIDE_NOTE } from "./shell-scripts.ts";

/** A command that succeeded may just be quoting an error, but one at its very end was hidden by a pipe or a `;`. */
const TAIL_CHARS = { failed: 8_000, succeeded: 400 };
const NO_NETWORK =
  /Network is unreachable|ENETUNREACH|EAI_AGAIN|\bENOTFOUND|ECONNREFUSED|Connection refused|(Could not|Couldn't|Failed to|unable to) (resolve|connect)|name resolution|Name or service not known|nodename nor servname|no such host|fetch failed|from versions: none/i;
const READ_ONLY = /Read-only file system|EROFS|Device or resource busy|EBUSY/i;
/** How Node reports a folder that it could not make with its parents, on a read-only mount too. */
const NO_FOLDER = /ENOENT.*, mkdir '(\/.*)'/;
const UNREADABLE = /Permission denied|Operation not permitted|No such file or directory|EACCES|EPERM|ENOENT/i;

export const GIT_IS_READ_ONLY =
  "The sandbox keeps .git read-only, so git can look but cannot add, commit or stash. No sandbox setting changes that: it takes another mode.";

const pathsIn = (line: string, workspace: Workspace): string[] =>
  line
    .slice(0, 1_000)
    .split(/[\s:'"`‘’(),]+/)
    .filter((word) => /^\.\w|\/|\w\.\w/.test(word))
    .map((word) => destinationOf(resolve(workspace.root, word)));

function explainLine(line: string, workspace: Workspace): string | undefined {
  const folder = NO_FOLDER.exec(line)?.[1];
  const isWrite =
    READ_ONLY.test(line) ||
    (folder !== undefined && !workspace.holds(folder)) ||
    (process.platform === "darwin" && /not permitted|EPERM/.test(line));
  if (!isWrite && !UNREADABLE.test(line)) return undefined;
  for (const path of pathsIn(line, workspace)) {
    const name = below(workspace.root, path) || path;
    const rule = workspace.restriction(isWrite ? ["Edit", "Read"] : ["Read"], path);
    if (rule)
      return `The sandbox keeps commands from ${name}, because of the rule ${rule.text} in the permissions setting.`;
    if (workspace.isPrivateState(path)) return "The sandbox hides the state folder. No setting opens it.";
    if (isWrite && workspace.isCheckout(path)) {
      return "The sandbox keeps the main checkout and its git folder read-only. No setting changes that: the task's work is committed for it.";
    }
    if (isWrite && /(^|\/)\.git\//.test(name)) return GIT_IS_READ_ONLY;
    if (isWrite && workspace.isProtected(path)) {
      return `The sandbox keeps ${name} read-only. No sandbox setting changes that: it takes a file tool, which asks, or another mode.`;
    }
    if (isHidden(workspace, path))
      return `The sandbox hides ${name}. The setting sandbox.readablePaths would allow reading it.`;
  }
  return isWrite
    ? "The sandbox lets commands write only in the workspace and $TMPDIR. The setting sandbox.writablePaths would allow another folder."
    : undefined;
}

/** A block looks like any other failure to the program, so this goes by what it printed. */
export function explainBlock(workspace: Workspace, { stdout, stderr, exitCode }: CommandResult): string | undefined {
  const tail = TAIL_CHARS[exitCode === 0 ? "succeeded" : "failed"];
  const output = `${stdout.slice(-tail)}\n${stderr.slice(-tail)}`;
  const notes = new Set(output.split("\n").flatMap((line) => explainLine(line, workspace) ?? []));
  if (output.includes(SET_ASIDE_NOTE)) {
    const folder = setAsideFolder(workspace.ground.stateFolder, workspace.top);
    notes.add(
      `A protected file that appeared during the command was moved to ${folder}. Only a file tool, which asks, may make one.`,
    );
  }
  if (!workspace.ground.options.settings.sandbox.network && NO_NETWORK.test(output)) {
    notes.add(
      "The sandbox has no network. It reaches only servers that this command or a background job started. The setting sandbox.network: true would allow the rest.",
    );
  }
  return [...notes].slice(0, 3).join("\n") || undefined;
}
