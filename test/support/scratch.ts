import { execFileSync, spawn } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const CLI = fileURLToPath(new URL("../../dist/cli.cjs", import.meta.url));
export const API_KEY = "sk-test-4f1c9e7a2b6d8035";
/** Shared by all tests, to save compiling the bundle in each. */
const CODE_CACHE = fileURLToPath(new URL("../../node_modules/.cache/runtime-tests", import.meta.url));

export interface RunOptions {
  cwd?: string;
  /** Added to the world's environment; `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** Written to stdin, which is then closed. */
  input?: string;
}

/** Waits for something that has no event of its own, such as a file written by a command. */
export async function until<T>(check: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + 100_000; Date.now() < deadline; ) {
    const value = await check();
    if (value) return value;
    await new Promise((done) => setTimeout(done, 15));
  }
  throw new Error(`Never came true: ${check}`);
}

/** Zombies count as ended: a container may have nobody to reap them. */
export function isRunning(pid: number) {
  try {
    return !execFileSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).includes("Z");
  } catch {
    return false;
  }
}

export const jsonLines = (text: string) =>
  text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

/**
 * A scratch project, home and state folder, with an environment that holds nothing of the machine's but PATH.
 * All of it, and every process started through it, goes on `close`. It needs no test runner, so benchmarks use it too.
 */
export function scratchWorld(
  options: { model?: { baseUrl: string }; files?: Record<string, string | Uint8Array>; settings?: object } = {},
) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "rt-")));
  const [project, home, state] = [join(root, "project"), join(root, "home"), join(root, "state")];
  for (const folder of [project, home, state, CODE_CACHE]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  symlinkSync(CODE_CACHE, join(state, "cache"));
  const env: Record<string, string> = {
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: home,
    RUNTIME_HOME: state,
    ...(options.model && {
      RUNTIME_BASE_URL: options.model.baseUrl,
      RUNTIME_API_KEY: API_KEY,
      RUNTIME_MODEL: "scripted",
    }),
  };
  const started: { child: ReturnType<typeof spawn>; exited: Promise<unknown> }[] = [];
  let mayHaveDaemon = false;

  const path = (name: string) => resolve(project, name);
  function write(name: string, content: string | Uint8Array) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
    return path(name);
  }
  const setSettings = (settings: object) => write(join(state, "settings.json"), JSON.stringify(settings));

  /** Starts the built CLI, with stdin left open unless `input` is given. */
  function start(args: string[], { cwd = project, input, ...more }: RunOptions = {}) {
    mayHaveDaemon ||= args[0] === "start" || args.includes("--detach");
    const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...env, ...more.env } });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text) => {
        output[name] += text;
      });
    }
    child.stdin.on("error", () => {});
    if (input !== undefined) child.stdin.end(input);
    const exited = new Promise<{ status: number | null; stdout: string; stderr: string }>((done) =>
      child.on("close", (status) => done({ status, ...output })),
    );
    started.push({ child, exited });
    const events = () => jsonLines(output.stdout);
    return {
      child,
      output,
      exited,
      events,
      send: (line: string | object) => child.stdin.write(`${typeof line === "string" ? line : JSON.stringify(line)}\n`),
      /** The `nth` JSON event of a type, once it has been printed. */
      event: (type: string, nth = 0) =>
        until(() => {
          const found = events().filter((event) => event.type === type)[nth];
          if (!found && child.stdout.readableEnded) throw new Error(`Ended with no ${type}: ${output.stderr}`);
          return found;
        }),
    };
  }
  const run = (args: string[], more: RunOptions = {}) => start(args, { input: "", ...more }).exited;

  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@localhost", ...args], {
      cwd: project,
      env,
      encoding: "utf8",
    }).trim();

  for (const [name, content] of Object.entries(options.files ?? {})) write(name, content);
  if (options.settings) setSettings(options.settings);
  async function close() {
    if (mayHaveDaemon) await run(["stop"]);
    for (const { child } of started) child.kill("SIGKILL");
    await Promise.all(started.map(({ exited }) => exited));
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }

  return {
    close,
    root,
    project,
    home,
    state,
    env,
    path,
    write,
    setSettings,
    start,
    run,
    git,
    read: (name: string) => readFileSync(path(name), "utf8"),
    exists: (name: string) => existsSync(path(name)),
    /** Runs a command with --json and parses its one value. */
    json: async (args: string[], more?: RunOptions) => JSON.parse((await run([...args, "--json"], more)).stdout),
    /** Makes the project a git repository with all its files committed. */
    commitAll() {
      if (!existsSync(path(".git"))) git("init", "-q", "-b", "main");
      git("add", "-A");
      git("commit", "-q", "--allow-empty", "-m", "Start");
    },
  };
}
export type World = ReturnType<typeof scratchWorld>;
