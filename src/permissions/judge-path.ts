import { resolve } from "node:path";
import { below, destinationOf, isFolder, isInside } from "../core/paths.ts";
import { watchedIn } from "../state/sandbox-records.ts";
import { ask, askedBy, deniedBy, deny, guardedAsk, type Objection } from "./objection.ts";
import { namesFile, type PathRule, patternFor } from "./path-rules.ts";
import { isProcessMemory } from "./protected-paths.ts";
import type { RuleList, Workspace } from "./workspace.ts";

/** A path as it was written and where it leads. Rules that restrict look at both. */
class Target {
  readonly workspace: Workspace;
  readonly written: string;
  readonly real: string;

  constructor(workspace: Workspace, path: string) {
    this.workspace = workspace;
    this.written = resolve(path);
    this.real = destinationOf(path);
  }

  /** The same in every worktree. */
  get name(): string {
    return below(this.workspace.root, this.real) || this.real;
  }

  rule(list: RuleList, tools: readonly string[]): PathRule | undefined {
    if (this.workspace.ground.pathRules[list].length === 0) return undefined;
    const slash = isFolder(this.real) && this.real !== "/" ? "/" : "";
    const found = this.workspace.ruleFor(list, tools, this.real + slash);
    if (found || list === "allow" || this.written === this.real) return found;
    return this.workspace.ruleFor(list, tools, this.written + slash);
  }

  ruleText(tool: string): string | undefined {
    return this.real.includes("\n") ? undefined : `${tool}(${patternFor(this.real, this.workspace.root)})`;
  }
}

const OWN_WORKTREE = "Work inside your own folder.";

/** Only a rule that spells out a secret file's name opens it: `Read` or `Read(**)` does not. */
const isOpened = (workspace: Workspace, path: string): boolean =>
  workspace.ground.pathRules.allow.some(
    (rule) => rule.tool === "Read" && namesFile(rule, path) && rule.covers(path, [workspace.root]),
  );

interface ReadOptions {
  tool?: string;
  /** Its content stays unread. */
  isNameOnly?: boolean;
  /** Something else allows the read, so the path may lie outside the workspace. */
  mayLeave?: boolean;
}

export function judgeRead(workspace: Workspace, path: string, options: ReadOptions = {}): Objection | undefined {
  const { tool = "Read", isNameOnly, mayLeave } = options;
  const target = new Target(workspace, path);
  const { real, written } = target;
  const tools = ["Read", tool];
  const denying = target.rule("deny", tools);
  if (denying) return deniedBy(denying, target.name);
  if (isProcessMemory(real)) return deny(`${real} would show a process's keys.`);
  if (workspace.worktree && workspace.isPrivateState(real))
    return deny(`${real} is in the state folder. ${OWN_WORKTREE}`);
  if (workspace.mode === "bypass") return undefined;
  const asking = target.rule("ask", tools);
  if (asking) return askedBy(asking, target.name);
  if (isNameOnly ? workspace.isPrivateState(real) : workspace.isSecret(real) || workspace.isSecret(written)) {
    return isOpened(workspace, real)
      ? undefined
      : guardedAsk(`${target.name} may hold secrets.`, target.ruleText("Read"));
  }
  if (mayLeave || workspace.holds(real) || workspace.isShared(real) || target.rule("allow", tools)) return undefined;
  return ask(`${real} is outside the project.`, target.ruleText("Read"));
}

const WHILE_WATCHED =
  "cannot be written while a sandboxed command runs here: that could change it, so it would be moved aside. Stop the background jobs, then try again.";

const wouldBeSetAside = ({ ground, top }: Workspace, path: string): boolean =>
  watchedIn(ground.stateFolder, top).some((watched) => watched.isRunning && isInside(watched.path, path));

/** With `isAllowed`, something else allows the write, so only restricted paths matter. */
export function judgeWrite(workspace: Workspace, path: string, isAllowed = false): Objection | undefined {
  const target = new Target(workspace, path);
  const { real, written } = target;
  // An edit shows what it replaces, so a file that may not be read may not be changed either.
  const denying = target.rule("deny", ["Edit"]) ?? target.rule("deny", ["Read"]);
  if (denying && (denying.tool === "Edit" || denying.pattern)) return deniedBy(denying, target.name);
  if (workspace.isCheckout(real)) return deny(`${real} is in the main checkout. ${OWN_WORKTREE}`);
  if (workspace.worktree && workspace.isState(real)) return deny(`${real} is in the state folder. ${OWN_WORKTREE}`);
  if (workspace.mode === "bypass") return undefined;
  if (workspace.isProtected(real) || (written !== real && workspace.isProtected(written))) {
    if (wouldBeSetAside(workspace, real)) return deny(`${target.name} ${WHILE_WATCHED}`);
    return ask(`${target.name} is protected: changing it always needs approval.`);
  }
  const asking = target.rule("ask", ["Edit"]);
  if (asking) return askedBy(asking, target.name);
  if (isAllowed || target.rule("allow", ["Edit"])) return undefined;
  if (!workspace.holds(real)) return ask(`${real} is outside the project.`, target.ruleText("Edit"));
  return workspace.mode === "ask" ? ask(`This changes ${target.name}.`, target.ruleText("Edit")) : undefined;
}

/** Whether a search must leave out a path. It touches no disk, since a search follows no link below its start. */
export function isHidden(workspace: Workspace, path: string): boolean {
  const isCovered = (list: RuleList): boolean =>
    workspace.ground.pathRules[list].some(
      // A rule on a whole tool has been applied to the call itself.
      (rule) => rule.tool !== "Edit" && rule.pattern !== undefined && rule.covers(path, workspace.bases),
    );
  if (isCovered("deny") || isProcessMemory(path) || (workspace.worktree && workspace.isPrivateState(path))) return true;
  return workspace.mode !== "bypass" && (isCovered("ask") || (workspace.isSecret(path) && !isOpened(workspace, path)));
}
