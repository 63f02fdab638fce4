import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const CLI = fileURLToPath(new URL("../../dist/cli.cjs", import.meta.url));

/** A project, a state folder and an empty environment, like a test's world but with no test runner, for benchmarks. */
export function createScratch(model: { baseUrl: string }) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "rt-")));
  const project = join(root, "project");
  mkdirSync(project);
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: join(root, "home"),
    RUNTIME_HOME: join(root, "state"),
    RUNTIME_BASE_URL: model.baseUrl,
    RUNTIME_MODEL: "scripted",
  };
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@localhost", ...args], {
      cwd: project,
      env,
      encoding: "utf8",
    }).trim();
  return {
    root,
    project,
    git,
    commitAll: () => [git("init", "-qb", "main"), git("add", "-A"), git("commit", "-qm", "Start")],
    read: (name: string) => readFileSync(join(root, name), "utf8"),
    write(name: string, content: string) {
      writeFileSync(join(root, name), content);
      return join(root, name);
    },
    start(args: string[]) {
      const startedAt = performance.now();
      const child = spawn(process.execPath, [CLI, ...args], { cwd: project, env, stdio: ["ignore", "pipe", "pipe"] });
      const closed = new Promise<number | null>((done) => child.on("close", done));
      const exited = Promise.all([closed, text(child.stdout), text(child.stderr)]).then(([status, stdout, stderr]) => ({
        status,
        stdout,
        stderr,
        seconds: Math.round((performance.now() - startedAt) / 100) / 10,
      }));
      return { child, exited };
    },
    remove: () => rm(root, { recursive: true, force: true, maxRetries: 5 }),
  };
}
