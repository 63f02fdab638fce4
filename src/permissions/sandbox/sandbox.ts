import { join } from "node:path";
import { Fault } from "../../core/fault.ts";
import { destinationOf } from "../../core/paths.ts";
import type { Command } from "../../launcher/command.ts";
import { setAsideFolder } from "../../state/sandbox-records.ts";
import type { Finding } from "../survey.ts";
import type { Workspace } from "../workspace.ts";
import { type Enclosure, emptySandbox, inBubblewrap } from "./bubblewrap.ts";
import { indexWithoutHidden } from "./git-index.ts";
import { emptyLayout, layoutOf, surveyForSandbox } from "./layout.ts";
import { loopbackOf, openLoopback } from "./loopback.ts";
import { findProgram, succeeds } from "./programs.ts";
import { makeScratch, pruneScratch } from "./scratch.ts";
import { inSeatbelt, SANDBOX_EXEC } from "./seatbelt.ts";

const IS_MAC = process.platform === "darwin";
/** A signal ends all that is inside at once, but the shell outside still has protected paths to restore. */
const TIDYING_MS = 5000;
const SHARED_SURVEY_MS = 1000;

/** Tools that fail outright when their cache in the home folder is read-only. */
const CACHE_VARIABLES = ["GOCACHE", "UV_CACHE_DIR", "npm_config_cache"];

/** With no network, npm would retry in silence for over a minute before it said why it failed. */
const NO_RETRIES = { npm_config_fetch_retries: "0", PIP_RETRIES: "0" };

/** Programs that have been seen to work, so that a new turn does not try them again. */
const working = new Set<string>();

/** Confines the commands of one policy and of those derived from it. Does nothing until it is first needed. */
export class Sandbox {
  private readonly project: Workspace;
  private readonly hasNetwork: boolean;
  private readonly scratches = new WeakMap<Workspace, string>();
  private readonly sharedSurveys = new Map<string, { at: number; findings: Promise<Finding[]> }>();
  private program?: Promise<string | undefined>;

  constructor(project: Workspace) {
    this.project = project;
    this.hasNetwork = project.ground.options.settings.sandbox.network;
  }

  /** Found without running it, so it may yet fail to work. */
  get installedProgram(): string | undefined {
    return IS_MAC ? SANDBOX_EXEC : findProgram(this.project, "bwrap");
  }

  async isAvailable(): Promise<boolean> {
    this.program ??= this.tryProgram();
    return (await this.program) !== undefined;
  }

  async shareLoopback(agent: string): Promise<boolean> {
    return IS_MAC || this.hasNetwork || openLoopback(this.project, await this.requireProgram(), agent);
  }

  async confine(workspace: Workspace, command: Command): Promise<Command> {
    const { hasNetwork } = this;
    const { ground, worktree, top } = workspace;
    const program = await this.requireProgram();
    const scratch = this.scratches.get(workspace) ?? makeScratch(ground.stateFolder, top);
    this.scratches.set(workspace, scratch);
    const layout = await layoutOf(workspace, (folder) => this.sharedSurvey(folder));
    const TMPDIR = IS_MAC ? join(scratch, "tmp") : "/tmp";
    const caches = Object.fromEntries(CACHE_VARIABLES.map((name) => [name, join(TMPDIR, ".cache", name)]));
    const env = { ...caches, ...(!hasNetwork && NO_RETRIES), ...command.env, TMPDIR };
    if (IS_MAC) return { ...command, env, argv: inSeatbelt(layout, TMPDIR, hasNetwork, command.argv) };

    const programFolders = (command.env.PATH ?? "")
      .split(":")
      .filter((folder) => /^\/(run|tmp|var\/tmp)\//.test(folder));
    const enclosure: Enclosure = {
      layout,
      scratch,
      needed: [
        ...[top, ground.project, ground.home, worktree?.gitFolder ?? "/", ...programFolders],
        ...(hasNetwork ? [destinationOf("/etc/resolv.conf")] : []),
      ],
      setAsideFolder: setAsideFolder(ground.stateFolder, top),
      cwd: command.cwd,
    };
    const mounted = await indexWithoutHidden(workspace, program, enclosure);
    const network = hasNetwork ? [] : loopbackOf(command.owner);
    const wrapped = inBubblewrap(program, { ...enclosure, mounted, network }, command.argv);
    return { ...command, ...wrapped, env, graceMs: TIDYING_MS };
  }

  async close(): Promise<void> {
    if (this.program) await pruneScratch(this.project.ground.stateFolder);
  }

  private async tryProgram(): Promise<string | undefined> {
    const program = this.installedProgram;
    if (!program || working.has(program)) return program;
    const argv = IS_MAC
      ? inSeatbelt(emptyLayout(), this.project.ground.stateFolder, false, ["/usr/bin/true"])
      : emptySandbox(program);
    if (!(await succeeds(this.project, argv))) return undefined;
    working.add(program);
    return program;
  }

  private async requireProgram(): Promise<string> {
    const program = (await this.isAvailable()) && (await this.program);
    if (program) return program;
    throw new Fault("tool_failed", "The command was not run, because there is no sandbox to run it in.", {
      remedy: "Install bubblewrap, and check that `bwrap --unshare-all --ro-bind / / true` works.",
    });
  }

  /** Hundreds of tasks share one checkout. */
  private sharedSurvey(folder: string): Promise<Finding[]> {
    let shared = this.sharedSurveys.get(folder);
    if (!shared || performance.now() - shared.at > SHARED_SURVEY_MS) {
      shared = { at: performance.now(), findings: surveyForSandbox(this.project, folder) };
      this.sharedSurveys.set(folder, shared);
    }
    return shared.findings;
  }
}
