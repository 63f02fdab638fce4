import { mkdirSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { Fault } from "../../core/fault.ts";
import { destinationOf, entryAt, isInside, nearestWith } from "../../core/paths.ts";
import type { Command } from "../../launcher/command.ts";
import { setAsideFolder, WATCH_LIST } from "../../state/sandbox-records.ts";
import { gitFolderOf } from "../read-only/git-repository.ts";
import type { Finding } from "../survey.ts";
import type { Workspace } from "../workspace.ts";
import { type Enclosure, ISOLATION, inBubblewrap } from "./bubblewrap.ts";
import { layoutOf, surveyForSandbox } from "./layout.ts";
import { makeScratch, pruneScratch } from "./scratch.ts";
import { inSeatbelt, SANDBOX_EXEC } from "./seatbelt.ts";

const IS_MAC = process.platform === "darwin";
const CHORE = { owner: "sandbox", timeoutMs: 60_000, maxOutputBytes: 4096 };
/** A signal ends all that is inside at once, but the shell outside still has protected paths to restore. */
const TIDYING_MS = 5000;
const SHARED_SURVEY_MS = 1000;

/** Tools that fail outright when their cache in the home folder is read-only. */
const CACHE_VARIABLES = ["GOCACHE", "UV_CACHE_DIR", "npm_config_cache"];

/** With no network, npm would retry in silence for over a minute before it said why it failed. */
const NO_RETRIES = { npm_config_fetch_retries: "0", PIP_RETRIES: "0" };

/** Git would take a tracked file that is hidden for changed or deleted, and `git diff` would fail or print it. */
const SKIP_HIDDEN = `export GIT_INDEX_FILE=$(mktemp /run/index/XXXXXX) GIT_LITERAL_PATHSPECS=1
cp -p "$0" "$GIT_INDEX_FILE" && git ls-files -z -- "$@" | git update-index -z --skip-worktree --stdin &&
  mv -f "$GIT_INDEX_FILE" /run/index/index`;

/** Programs that have been seen to work, so that a new turn does not try them again. */
const working = new Set<string>();

interface Room {
  scratch: string;
  index?: { key: string; isReady: Promise<boolean> };
}

/** Confines the commands of one policy and of those derived from it. Does nothing until it is first needed. */
export class Sandbox {
  private readonly project: Workspace;
  private readonly stateFolder: string;
  private readonly rooms = new WeakMap<Workspace, Room>();
  private readonly sharedSurveys = new Map<string, { at: number; findings: Promise<Finding[]> }>();
  private program?: Promise<string | undefined>;

  constructor(project: Workspace) {
    this.project = project;
    this.stateFolder = project.ground.stateFolders[0] ?? "";
  }

  async isAvailable(): Promise<boolean> {
    this.program ??= this.findProgram();
    return (await this.program) !== undefined;
  }

  /** Found without running it, so it may yet fail to work. */
  get installedProgram(): string | undefined {
    if (IS_MAC) return SANDBOX_EXEC;
    return (this.project.ground.options.env.PATH ?? "")
      .split(":")
      .filter(isAbsolute)
      .map((folder) => join(folder, "bwrap"))
      .find((path) => entryAt(path) && !this.project.holds(destinationOf(path)));
  }

  private async findProgram(): Promise<string | undefined> {
    const { launcher } = this.project.ground.options;
    const program = this.installedProgram;
    if (!program || working.has(program)) return program;
    const empty = { writable: [], readOnly: [], guarded: [], hidden: [], pinned: [], watched: [] };
    const argv = IS_MAC
      ? inSeatbelt(empty, this.stateFolder, false, ["/usr/bin/true"])
      : [program, ...ISOLATION, "/bin/sh", "-c", ":"];
    const result = await launcher.run({ argv, cwd: "/", env: {}, ...CHORE }).catch(() => undefined);
    if (result?.exitCode !== 0) return undefined;
    working.add(program);
    return program;
  }

  async confine(workspace: Workspace, command: Command): Promise<Command> {
    const program = (await this.isAvailable()) && (await this.program);
    if (!program) {
      throw new Fault("tool_failed", "The command was not run, because there is no sandbox to run it in.", {
        remedy: "Install bubblewrap, and check that `bwrap --unshare-all --ro-bind / / true` works.",
      });
    }
    const { ground, worktree } = workspace;
    const room = this.rooms.get(workspace) ?? { scratch: makeScratch(this.stateFolder, workspace.top) };
    this.rooms.set(workspace, room);
    const layout = await layoutOf(workspace, (folder) => this.sharedSurvey(folder));
    const temp = join(room.scratch, "tmp");
    const hasNetwork = ground.options.settings.sandbox.network;
    const TMPDIR = IS_MAC ? temp : "/tmp";
    const caches = Object.fromEntries(CACHE_VARIABLES.map((name) => [name, join(TMPDIR, ".cache", name)]));
    const env = { ...caches, ...(!hasNetwork && NO_RETRIES), ...command.env, TMPDIR };
    if (IS_MAC) return { ...command, env, argv: inSeatbelt(layout, temp, hasNetwork, command.argv) };

    const programFolders = (command.env.PATH ?? "")
      .split(":")
      .filter((folder) => /^\/(run|tmp|var\/tmp)\//.test(folder));
    const enclosure: Enclosure = {
      layout,
      temp,
      hasNetwork,
      needed: [
        ...[workspace.top, ground.project, ground.home, worktree?.gitFolder ?? "/", ...programFolders],
        ...(hasNetwork ? [destinationOf("/etc/resolv.conf")] : []),
      ],
      replaced: [],
      setAsideFolder: setAsideFolder(this.stateFolder, workspace.top),
      watchList: join(room.scratch, WATCH_LIST),
      cwd: command.cwd,
    };
    const replaced = await this.indexWithoutHidden(workspace, room, program, enclosure);
    const argv = inBubblewrap(program, { ...enclosure, replaced }, command.argv);
    return { ...command, env, argv, graceMs: TIDYING_MS };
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

  /** A copy of git's index that tells it to pass over the hidden files, made again when either changes. */
  private async indexWithoutHidden(
    workspace: Workspace,
    room: Room,
    bwrap: string,
    enclosure: Enclosure,
  ): Promise<Enclosure["replaced"]> {
    const hidden = [...new Set(enclosure.layout.hidden)].filter(
      (path) => isInside(workspace.top, path) && entryAt(path),
    );
    const top = hidden.length > 0 ? nearestWith(".git", workspace.top) : undefined;
    if (!top) return [];
    const index = destinationOf(`${gitFolderOf(top)}/index`);
    const changedMs = entryAt(index)?.ctimeMs;
    if (changedMs === undefined) return [];
    const folder = join(room.scratch, "index");
    const key = [changedMs, ...hidden].join("\0");
    if (room.index?.key !== key) {
      const { launcher, env } = workspace.ground.options;
      mkdirSync(folder, { recursive: true });
      const replaced = [{ source: folder, path: "/run/index", isWritable: true }];
      const argv = inBubblewrap(bwrap, { ...enclosure, replaced, cwd: top }, [
        "/bin/sh",
        "-c",
        SKIP_HIDDEN,
        index,
        ...hidden,
      ]);
      const isReady = launcher.run({ argv, cwd: top, env, ...CHORE }).then(
        ({ exitCode }) => exitCode === 0,
        () => false,
      );
      room.index = { key, isReady };
    }
    const source = join(folder, "index");
    return (await room.index.isReady) && entryAt(source)?.isFile() ? [{ source, path: index }] : [];
  }

  async close(): Promise<void> {
    if (this.program) await pruneScratch(this.stateFolder);
  }
}
