import { destinationOf, entryAt, pathFrom } from "../core/paths.ts";
import { judgeRead, judgeWrite } from "./judge-path.ts";
import { scriptOf } from "./named-scripts.ts";
import type { Objection } from "./objection.ts";
import { READERS } from "./read-only/table.ts";
import { type Arg, expandGlob, programOf } from "./shell/args.ts";
import type { Step } from "./shell/parse-script.ts";
import type { Workspace } from "./workspace.ts";

/** Programs that change the files they name → whether it is only the last. */
const CHANGERS = new Map([
  ...["chmod", "chown", "mkdir", "mv", "rm", "rmdir", "shred", "tee", "touch", "truncate", "unlink"].map(
    (name): [string, boolean] => [name, false],
  ),
  ...["cp", "install", "ln", "rsync"].map((name): [string, boolean] => [name, true]),
]);
const GIT_KEEPS_FILES = /^(add|commit)$/;
const MAX_PATH_CHARS = 1024;

/** A word may be a path, or end in one, as `--out=x` and `HEAD:x` do. */
function pathsIn({ value, glob }: Arg, cwd: string): string[] {
  if (!value || value.length > MAX_PATH_CHARS) return [];
  const matches = glob ? (expandGlob(glob, cwd) ?? []) : [];
  const words = new Set([...(matches.length > 0 ? matches : [value]), value.replace(/^[^=:@]*[=:@]/, "")]);
  return [...words].filter((word) => word && !word.startsWith("-")).map((word) => pathFrom(cwd, word));
}

/**
 * What a program does with its arguments is not known, but one that names a restricted path is held to the rule on it.
 * This catches `cp .env x` under a rule for `cp`. It does not contain a program, as the sandbox does.
 */
export function judgeNamedPaths(workspace: Workspace, step: Step, isConfined: boolean): Objection[] {
  const isBypass = workspace.mode === "bypass";
  const { deny } = workspace.ground.pathRules;
  const [name, ...args] = step.args;
  const program = programOf(name);
  const isGit = program === "git";
  if (deny.length === 0 && (isConfined ? !isGit : isBypass && !workspace.worktree)) return [];
  if (program === "echo" || program === "printf" || step.role === "wrapper") return [];
  const isInPlace = /^(sed|perl)$/.test(program) && args.some(({ value = "" }) => /^(-\w*i|--in-place)/.test(value));
  const onlyLast = isInPlace ? false : CHANGERS.get(program);
  const isKnown = onlyLast !== undefined || (isGit ? GIT_KEEPS_FILES.test(args[0]?.value ?? "") : READERS.has(program));
  const script = scriptOf(step);
  const objections: (Objection | undefined)[] = [];
  for (const cwd of step.cwds ?? [workspace.root]) {
    if (!isConfined && !READERS.has(program) && workspace.isCheckout(destinationOf(cwd)))
      objections.push(judgeWrite(workspace, cwd));
    for (const arg of args) {
      const isChanged = onlyLast === false || (onlyLast && arg === args.at(-1));
      for (const path of pathsIn(arg, cwd)) {
        const real = destinationOf(path);
        const mayBeChanged =
          !isKnown &&
          (workspace.isCheckout(real) || (arg !== script && workspace.isProtected(real) && !workspace.isSecret(real)));
        // The sandbox itself stops what would be asked about, but for `REV:PATH`, which comes from git's history.
        const isInHistory = isGit && /^[^\s:]+:\S+$/.test(arg.value ?? "");
        const found =
          isChanged || mayBeChanged
            ? judgeWrite(workspace, path, true)
            : isInHistory || entryAt(real)
              ? judgeRead(workspace, path, { mayLeave: true })
              : undefined;
        if (!isConfined || found?.decision === "deny" || (isInHistory && !mayBeChanged)) objections.push(found);
      }
    }
  }
  return objections.filter((found) => found !== undefined);
}
