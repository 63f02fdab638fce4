import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, existsSync } from "node:fs";
import type { Readable } from "node:stream";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { MAX_TIMER_MS } from "../core/waiting.ts";
import { BoundedOutput } from "./bounded-output.ts";
import type { Command } from "./command.ts";
import { openPipe } from "./pipes.ts";
import { ProcessFamily } from "./process-family.ts";
import type { Order, Report } from "./protocol.ts";

const TIMEOUT_GRACE_MS = 1000;
/** How long output may trail the exit when something left in the background holds the pipes open. */
const DRAIN_MS = 50;
/** Node cannot hand a child one pipe twice, and two pipes lose the order of the lines. */
const MERGE_STDERR = ["/bin/sh", "-c", 'exec "$@" 2>&1', "sh"];

type Output = Record<"stdout" | "stderr", Readable>;
type Send = (report: Report, onSent?: () => void) => void;

function whyNotStarted(error: NodeJS.ErrnoException, { cwd }: Command): string {
  if (!existsSync(cwd)) return `the folder ${cwd} does not exist`;
  if (error.code === "ENOENT") return "it is not installed, or not on the PATH";
  return error.code === "E2BIG" ? "the command is too long" : error.message;
}

/** One command inside the launcher, from its start until the last of its processes has gone. */
export class LaunchedCommand {
  private readonly id: number;
  private readonly send: Send;
  private readonly graceMs: number;
  private readonly stdout: BoundedOutput;
  private readonly stderr: BoundedOutput;
  private child: ChildProcess | undefined;
  private family: ProcessFamily | undefined;
  private timer: NodeJS.Timeout | undefined;
  private closed: Promise<void> | undefined;
  private endings = 0;
  private timedOut = false;
  private state: "running" | "exited" | "gone" = "running";

  constructor({ id, command, streamsStdout, keepsStdinOpen }: Extract<Order, { type: "start" }>, send: Send) {
    this.id = id;
    this.send = send;
    this.graceMs = command.graceMs ?? 0;
    this.stdout = new BoundedOutput(command.maxOutputBytes);
    this.stderr = new BoundedOutput(command.maxOutputBytes);
    const fail = (error: unknown): void =>
      send({ type: "failed", id, reason: whyNotStarted(error as NodeJS.ErrnoException, command) });
    const [program = "", ...args] = command.mergesStderr ? [...MERGE_STDERR, ...command.argv] : command.argv;
    const stdin = keepsStdinOpen || command.stdin !== undefined ? "pipe" : "ignore";
    const pipes: ReturnType<typeof openPipe>[] = [];
    try {
      // Our own helpers and read-only commands never open their output by name, and are spared the cost.
      if (process.platform === "linux" && !command.leavesNothing) pipes.push(openPipe(), openPipe());
      // A session of its own also leaves it no terminal to prompt on.
      this.child = spawn(program, args, {
        cwd: command.cwd,
        env: command.env,
        detached: true,
        stdio: [stdin, pipes[0]?.writeFd ?? "pipe", pipes[1]?.writeFd ?? "pipe"],
      }).on("error", fail);
    } catch (error) {
      queueMicrotask(() => fail(error));
    }
    for (const { writeFd } of pipes) closeSync(writeFd);
    const [stdout = this.child?.stdout, stderr = this.child?.stderr] = pipes.map(({ reader }) => reader.resume());
    const child = this.child;
    if (child?.pid === undefined || !stdout || !stderr) return;
    send({ type: "started", id, pid: child.pid });
    this.family = new ProcessFamily(child.pid);
    // A command is free to leave its input unread.
    child.stdin?.on("error", () => {});
    if (command.stdin) this.write(command.stdin);
    if (!keepsStdinOpen) child.stdin?.end();
    this.readOutput({ stdout, stderr }, streamsStdout);
    this.awaitExit(child, { stdout, stderr }, this.family, command);
  }

  /** It has exited, and may have left processes behind. */
  get isLingering(): boolean {
    return this.state === "exited";
  }

  write(text: string): void {
    this.child?.stdin?.write(text);
  }

  take(): void {
    this.send({ type: "taken", id: this.id, text: this.stdout.take(false).text });
  }

  async end(graceMs: number): Promise<void> {
    if (!this.family) return;
    this.endings++;
    await this.family.end(Math.max(graceMs, this.graceMs));
    // Its exit status and last output are still on their way.
    if (this.state === "running") await Promise.race([this.closed, sleep(DRAIN_MS).then(() => nextTurn())]);
    this.endings--;
    this.finish(true);
  }

  /** Lets go of a command whose background processes have ended by themselves. */
  async sweep(): Promise<void> {
    if (this.isLingering && (await this.family?.liveGroups())?.length === 0) this.finish(true);
  }

  private readOutput({ stdout, stderr }: Output, streamsStdout: boolean): void {
    // Reading goes on after the exit, so that a server left in the background neither blocks nor gets SIGPIPE.
    stderr.on("data", (chunk: Buffer) => this.state === "running" && this.stderr.add(chunk));
    if (!streamsStdout) {
      stdout.on("data", (chunk: Buffer) => this.state === "running" && this.stdout.add(chunk));
      return;
    }
    stdout.setEncoding("utf8").on("data", (text: string) => {
      if (this.state !== "running") return;
      // A running command waits for a slow reader. What an exited one left in the pipe is bounded, and due now.
      if (!this.family?.hasLeaderExited) stdout.pause();
      this.send({ type: "stdout", id: this.id, text }, () => stdout.resume());
    });
  }

  private awaitExit(
    child: ChildProcess,
    output: Output,
    family: ProcessFamily,
    { timeoutMs, leavesNothing = false }: Command,
  ): void {
    // Infinity crosses the pipe as null.
    if (timeoutMs && timeoutMs <= MAX_TIMER_MS) {
      this.timer = setTimeout(() => {
        this.timedOut = true;
        void this.end(TIMEOUT_GRACE_MS);
      }, timeoutMs);
    }
    const finishUnlessEnding = (isGone: boolean): void => {
      if (this.endings === 0 && this.state === "running") this.finish(isGone);
    };
    const closings = [child, output.stdout, output.stderr].map(
      (part) => new Promise((done) => part.once("close", done)),
    );
    this.closed = Promise.all(closings).then(() => finishUnlessEnding(leavesNothing));
    child.on("exit", () => {
      family.hasLeaderExited = true;
      output.stdout.resume();
      clearTimeout(this.timer);
      // The immediate lets the loop read the pipes once more, however late the timer fires.
      this.timer = setTimeout(() => setImmediate(finishUnlessEnding, false), DRAIN_MS);
    });
  }

  private finish(isGone: boolean): void {
    const child = this.child as ChildProcess;
    const id = this.id;
    const previous = this.state;
    this.state = isGone ? "gone" : "exited";
    clearTimeout(this.timer);
    if (previous === "exited") this.send({ type: "gone", id });
    if (previous !== "running") return;
    const [stdout, stderr] = [this.stdout.take(true), this.stderr.take(true)];
    const result = {
      exitCode: child.exitCode,
      signal: child.signalCode ?? undefined,
      timedOut: this.timedOut,
      stdout: stdout.text,
      stderr: stderr.text,
      omittedBytes: stdout.omittedBytes + stderr.omittedBytes,
    };
    this.send({ type: "exited", id, result, isGone });
  }
}
