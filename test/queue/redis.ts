// A real redis-server on loopback, and workers with state folders of their own. Benchmarks use these too.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { scratchWorld, until } from "../support/scratch.ts";

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** `more` gives further arguments, which may replace the port. */
export async function serveRedis(more: (port: string) => string[] = () => []) {
  const folder = mkdtempSync(join(tmpdir(), "rt-redis-"));
  const port = String(await freePort());
  const args = ["--bind", "127.0.0.1", "--port", port, "--dir", folder, "--save", "", ...more(port)];
  let child: ReturnType<typeof spawn>;
  let exited: Promise<unknown>;
  async function start() {
    let log = "";
    child = spawn("redis-server", args, { env: { PATH: process.env.PATH } });
    exited = once(child, "close");
    child.stdout.on("data", (text) => {
      log += text;
    });
    await until(() => {
      if (child.exitCode !== null) throw new Error(log);
      return log.includes("Ready to accept");
    });
  }
  async function kill() {
    child.kill("SIGKILL");
    await exited;
  }
  await start();
  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    start,
    kill,
    command: (...words: string[]) => execFileSync("redis-cli", ["-p", port, ...words], { encoding: "utf8" }).trim(),
    close: () => kill().then(() => rmSync(folder, { recursive: true, force: true })),
  };
}

/** A worker on a machine of its own, as far as it can tell. */
export function launchWorker(
  url: string,
  model: { baseUrl: string },
  { flags = [] as string[], settings = {}, env = {} } = {},
) {
  const world = scratchWorld({ model, settings });
  const worker = world.start(["worker", "--queue", url, ...flags], { env });
  const says = (text: string) =>
    until(() => {
      if (worker.output.stderr.includes(text)) return true;
      if (worker.child.stderr.readableEnded) throw new Error(`The worker ended: ${worker.output.stderr}`);
    });
  return { ...worker, world, says };
}
