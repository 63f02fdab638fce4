import { type ChildProcess, spawn } from "node:child_process";
import { Fault } from "../core/fault.ts";
import { entryPoint } from "../core/installation.ts";
import { type Deferred, deferred } from "../core/waiting.ts";
import { type Command, type CommandResult, NOT_STARTED } from "./command.ts";
import { CANCEL_GRACE_MS, ProcessFamily } from "./process-family.ts";
import type { Order, Report } from "./protocol.ts";

/** Every page and thread that the launcher has makes each fork slower. */
const NODE_FLAGS = ["--max-semi-space-size=1", "--v8-pool-size=1"];
const MAX_RESTARTS = 10;

export interface StartOptions {
  signal?: AbortSignal;
  /** Gets all of stdout as it comes, in whole characters, and the result then holds none. Must not throw. */
  onStdout?: (text: string) => void;
  /** For `RunningCommand.write`. */
  keepsStdinOpen?: boolean;
}

export interface RunningCommand {
  /** Settles as `Launcher.run` does. */
  readonly result: Promise<CommandResult>;
  write(text: string): void;
  /** The stdout since the last call, which the result will then lack. Empty once the command has exited. */
  takeOutput(): Promise<string>;
  /** Resolves when none of its processes is left. */
  end(): Promise<void>;
}

/** A command that may still have processes. */
interface Tracked {
  /** Each try at starting it has its own. */
  id: number;
  restartsLeft: number;
  readonly launcher: ChildProcess;
  readonly command: Command;
  readonly onStdout: StartOptions["onStdout"];
  readonly keepsStdinOpen: boolean;
  readonly result: Deferred<CommandResult>;
  readonly gone: Deferred<void>;
  readonly takers: ((text: string) => void)[];
  family?: ProcessFamily;
}

/** Starts and owns every process, through a small child that ends them all if this process dies. */
export class Launcher {
  private readonly tracked = new Map<number, Tracked>();
  private child: ChildProcess | undefined;
  private childEnded: Promise<void> | undefined;
  private lastId = 0;

  get pid(): number | undefined {
    return this.child?.pid;
  }

  /**
   * Resolves when the command itself exits; what it left in the background lives until `endOwnedBy` or `close`.
   * Rejects with the signal's reason once its processes have ended, with `tool_failed` if it cannot start, and with
   * `launcher_lost` if its outcome is unknown.
   */
  async run(command: Command, signal?: AbortSignal): Promise<CommandResult> {
    return this.start(command, { signal }).result;
  }

  /** `run`, for a command that is read, written to or stopped while it runs. */
  start(command: Command, { signal, onStdout, keepsStdinOpen = false }: StartOptions = {}): RunningCommand {
    signal?.throwIfAborted();
    const tracked: Tracked = {
      id: 0,
      restartsLeft: MAX_RESTARTS,
      launcher: this.child ?? this.startChild(),
      command,
      onStdout,
      keepsStdinOpen,
      result: deferred(),
      gone: deferred(),
      takers: [],
    };
    this.order(tracked, command);
    const end = (): Promise<void> => this.end(tracked);
    signal?.addEventListener("abort", end);
    return {
      result: tracked.result.promise.finally(async () => {
        signal?.removeEventListener("abort", end);
        if (signal?.aborted) await tracked.gone.promise;
        signal?.throwIfAborted();
      }),
      write: (text) => this.send({ type: "write", id: tracked.id, text }),
      takeOutput: () =>
        new Promise((resolve) => {
          if (!this.tracked.has(tracked.id)) return resolve("");
          tracked.takers.push(resolve);
          this.send({ type: "take", id: tracked.id });
        }),
      end,
    };
  }

  /** Starts the launcher ahead of need. */
  warmUp(): void {
    if (!this.child) this.startChild();
  }

  async endOwnedBy(owner: string): Promise<void> {
    const endings: Promise<void>[] = [];
    for (const tracked of this.tracked.values()) if (tracked.command.owner === owner) endings.push(this.end(tracked));
    await Promise.all(endings);
  }

  /** Ends every command, then the launcher. */
  async close(): Promise<void> {
    await Promise.all([...this.tracked.values()].map((tracked) => this.end(tracked)));
    const child = this.child;
    this.child = undefined;
    child?.kill("SIGKILL");
    await this.childEnded;
  }

  private order(tracked: Tracked, command: Command): void {
    const { onStdout, keepsStdinOpen } = tracked;
    tracked.id = ++this.lastId;
    this.tracked.set(tracked.id, tracked);
    this.send({ type: "start", id: tracked.id, command, streamsStdout: onStdout !== undefined, keepsStdinOpen });
  }

  /** Tries again a command that never ran, unless it has been told to end. */
  private restart(tracked: Tracked, result: CommandResult): void {
    const { command } = tracked;
    this.tracked.delete(tracked.id);
    for (const taker of tracked.takers.splice(0)) taker("");
    try {
      const argv = tracked.restartsLeft-- > 0 && !result.timedOut && command.argvAgain?.();
      if (argv) {
        this.order(tracked, { ...command, argv });
        return;
      }
      tracked.result.resolve({ ...result, exitCode: 1, signal: undefined });
    } catch (error) {
      tracked.result.reject(error);
    }
    tracked.gone.resolve();
  }

  private async end(tracked: Tracked): Promise<void> {
    tracked.restartsLeft = 0;
    this.send({ type: "end", id: tracked.id });
    await tracked.gone.promise;
  }

  private send(order: Order): void {
    // A failure to send means that the launcher has died, which `recover` deals with.
    this.tracked.get(order.id)?.launcher.send?.(order, () => {});
  }

  private startChild(): ChildProcess {
    const { file, execArgv } = entryPoint("launcher");
    // Its own session keeps it from the terminal's Ctrl-C, and from a signal to our group.
    const child = spawn(process.execPath, [...NODE_FLAGS, ...execArgv, file], {
      cwd: "/",
      env: {},
      detached: true,
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    child.on("message", (report: Report) => this.receive(report));
    // "close" follows the last report, so every pid that the launcher told of is known by then.
    this.childEnded = new Promise<unknown>((resolve) => child.on("close", resolve).on("error", resolve)).then(() =>
      this.recover(child),
    );
    this.child = child;
    return child;
  }

  private receive(report: Report): void {
    const tracked = this.tracked.get(report.id);
    if (!tracked) return;
    switch (report.type) {
      case "started":
        tracked.family = new ProcessFamily(report.pid);
        break;
      case "stdout":
        tracked.onStdout?.(report.text);
        break;
      case "taken":
        tracked.takers.shift()?.(report.text);
        break;
      case "exited":
        if (tracked.family) tracked.family.hasLeaderExited = true;
        if (tracked.command.argvAgain && report.result.signal === `SIG${NOT_STARTED}`) {
          this.restart(tracked, report.result);
          break;
        }
        tracked.result.resolve(report.result);
        if (report.isGone) this.forget(report.id, tracked);
        break;
      case "failed":
        tracked.result.reject(
          new Fault("tool_failed", `Could not start ${tracked.command.argv[0]}: ${report.reason}.`, { remedy: "" }),
        );
        this.forget(report.id, tracked);
        break;
      case "gone":
        this.forget(report.id, tracked);
    }
  }

  private forget(id: number, tracked: Tracked): void {
    this.tracked.delete(id);
    for (const taker of tracked.takers) taker("");
    tracked.gone.resolve();
  }

  /** Ends what a dead launcher left behind. */
  private async recover(child: ChildProcess): Promise<void> {
    if (this.child === child) this.child = undefined;
    const orphans = [...this.tracked].filter(([, { launcher }]) => launcher === child);
    await Promise.all(orphans.map(([, { family }]) => family?.end(CANCEL_GRACE_MS)));
    for (const [id, tracked] of orphans) {
      tracked.result.reject(
        new Fault("launcher_lost", "The process that runs commands died, so this command's outcome is unknown.", {
          remedy: "Check what it did before running it again.",
        }),
      );
      this.forget(id, tracked);
    }
  }
}
