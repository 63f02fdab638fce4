import { join, resolve } from "node:path";
import { resolveWithHome } from "../core/home.ts";
import { below, destinationOf, isFolder, isInside, nearestWith } from "../core/paths.ts";
import type { Environment } from "../launcher/command.ts";
import type { Launcher } from "../launcher/launcher.ts";
import { PATH_TOOLS, parseRule, type Rule } from "../settings/rule-syntax.ts";
import type { Mode, Settings } from "../settings/schema.ts";
import { compilePathRule, type PathRule } from "./path-rules.ts";
import { CREDENTIALS, isEnvFile, isGoverningName, STARTUP_FILES } from "./protected-paths.ts";

export interface PolicyOptions {
  settings: Pick<Settings, "permissions" | "sandbox">;
  mode: Mode;
  project: string;
  /** The state folder first, then any socket folder. */
  stateFolders: string[];
  configFile?: string;
  /** Files that the settings have run with the user's rights. A worktree task's hooks run its own copies. */
  scripts?: { ofHooks: string[]; shared: string[] };
  /** The client's, less keys. */
  env: Environment;
  launcher: Launcher;
}

export interface Worktree {
  checkout: string;
  gitFolder: string;
  /** Names, such as node_modules, under which it links to the checkout's files. */
  shared?: readonly string[];
}

/** A package manager must stay free to replace these. */
const INSTALLED = /\/(node_modules|\.?venv)\//;

export type RuleList = "allow" | "ask" | "deny";

/** What all the agents of one policy share. Paths are real: their links are resolved. */
export class Ground {
  readonly options: PolicyOptions;
  readonly project: string;
  readonly home: string;
  readonly rules: Record<RuleList, Rule[]>;
  readonly pathRules: Record<RuleList, PathRule[]>;
  readonly stateFolder: string;
  /** With the socket folder, which may lie elsewhere. */
  readonly stateFolders: string[];
  /** The user's skills in the state folder, whose scripts agents must be able to run. */
  readonly skillsFolder: string;
  readonly additionalFolders: string[];
  private knownCredentials?: string[];
  private knownStartupFiles?: string[];

  constructor(options: PolicyOptions) {
    const { allow, ask, deny, additionalDirectories } = options.settings.permissions;
    this.options = options;
    this.project = destinationOf(options.project);
    this.home = destinationOf(options.env.HOME || "/nonexistent");
    this.rules = { allow: allow.map(parseRule), ask: ask.map(parseRule), deny: deny.map(parseRule) };
    const compile = (list: RuleList): PathRule[] =>
      this.rules[list]
        .filter((rule) => PATH_TOOLS.includes(rule.tool))
        .map((rule) => compilePathRule(rule, list !== "allow", this));
    this.pathRules = { allow: compile("allow"), ask: compile("ask"), deny: compile("deny") };
    this.stateFolders = options.stateFolders.map((folder) => destinationOf(folder));
    this.stateFolder = this.stateFolders[0] ?? "";
    this.skillsFolder = join(this.stateFolder, "skills");
    this.additionalFolders = additionalDirectories.map((folder) => this.settingPath(folder));
  }

  /** A path as settings give it: from the project, or from the home folder after `~`. */
  settingPath(path: string): string {
    return destinationOf(resolveWithHome(this.project, path, this.home));
  }

  get credentials(): string[] {
    this.knownCredentials ??= CREDENTIALS.map((name) => destinationOf(join(this.home, name)));
    return this.knownCredentials;
  }

  /** Files that govern the agent or run later, and whose names do not say so. */
  get startupFiles(): string[] {
    const { configFile } = this.options;
    this.knownStartupFiles ??= [
      ...STARTUP_FILES.map((name) => join(this.home, name)),
      ...(configFile ? [configFile] : []),
    ]
      // A project's `.claude` may be a link to a folder of any name.
      .concat([".runtime", ".claude", ".mcp.json"].map((name) => join(this.project, name)))
      .map((path) => destinationOf(resolve(this.project, path)));
    return this.knownStartupFiles;
  }
}

/** Where one agent works, and what each real path is to it. */
export class Workspace {
  readonly ground: Ground;
  readonly mode: Mode;
  readonly root: string;
  readonly worktree?: Worktree;
  /** The root, or the whole worktree where the root is a folder inside one. */
  readonly top: string;
  /** Where it reads freely, and edits freely in the modes that allow that. */
  readonly folders: string[];
  /** Where the relative patterns of deny and ask rules start. */
  readonly bases: string[];
  /** What hooks, MCP servers and tool modules run, as named and where that leads. */
  readonly scripts: string[];

  constructor(ground: Ground, root: string, worktree?: Worktree) {
    this.ground = ground;
    this.mode = ground.options.mode;
    this.root = destinationOf(root);
    this.top = this.root;
    const bases = new Set([this.root, ground.project]);
    if (worktree) {
      this.worktree = {
        ...worktree,
        checkout: destinationOf(worktree.checkout),
        gitFolder: destinationOf(worktree.gitFolder),
      };
      this.top = nearestWith(".git", this.root) ?? this.root;
      bases.add(join(this.top, below(this.worktree.checkout, ground.project) ?? ""));
    }
    this.bases = [...bases];
    const { ofHooks = [], shared = [] } = ground.options.scripts ?? {};
    const copies = ofHooks.flatMap((path) =>
      this.bases.map((base) => resolve(base, below(ground.project, path) ?? path)),
    );
    this.scripts = [...copies, ...shared]
      .filter((path) => !INSTALLED.test(path))
      .flatMap((path) => [path, destinationOf(path)])
      .filter((path) => !isFolder(path));
    this.folders = [this.top, ...ground.additionalFolders];
  }

  holds(path: string): boolean {
    return this.folders.some((folder) => isInside(folder, path));
  }

  /** Worktrees lie in the state folder, and each is its own task's to use. */
  isState(path: string): boolean {
    return this.ground.stateFolders.some(
      (folder) => isInside(folder, path) && !(below(folder, this.top) && isInside(this.top, path)),
    );
  }

  isPrivateState(path: string): boolean {
    return this.isState(path) && !isInside(this.ground.skillsFolder, path);
  }

  isShared(path: string): boolean {
    const inCheckout = this.worktree && below(this.worktree.checkout, path);
    return Boolean(inCheckout && this.worktree?.shared?.some((name) => `/${inCheckout}/`.includes(`/${name}/`)));
  }

  isCheckout(path: string): boolean {
    if (!this.worktree || isInside(this.top, path)) return false;
    return isInside(this.worktree.checkout, path) || isInside(this.worktree.gitFolder, path);
  }

  /** Not read unasked. */
  isSecret(path: string): boolean {
    return (
      isEnvFile(path) || this.isPrivateState(path) || this.ground.credentials.some((place) => isInside(place, path))
    );
  }

  /** Not changed unasked, whatever the rules allow. */
  isProtected(path: string): boolean {
    return (
      this.isSecret(path) ||
      this.isState(path) ||
      this.scripts.includes(path) ||
      (below(this.top, path) ?? path).split("/").some(isGoverningName) ||
      this.ground.startupFiles.some((place) => isInside(place, path) && !isInside(place, this.top))
    );
  }

  restriction(tools: readonly string[], path: string): PathRule | undefined {
    return this.ruleFor("deny", tools, path) ?? this.ruleFor("ask", tools, path);
  }

  /** The first rule of a list, for one of these tools, that covers the path. */
  ruleFor(list: RuleList, tools: readonly string[], path: string): PathRule | undefined {
    const bases = list === "allow" ? [this.root] : this.bases;
    return this.ground.pathRules[list].find((rule) => tools.includes(rule.tool) && rule.covers(path, bases));
  }
}
