import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { Fault } from "../core/fault.ts";
import { entryPoint } from "../core/installation.ts";
import { loadUserSettings } from "../settings/load.ts";
import { type Owner, withClaim } from "../state/claims.ts";
import { ensureStateFolder } from "../state/folders.ts";
import { findDaemon } from "./connect.ts";

/** What Node itself reads. Keys and the rest come with each client, and never stay in the daemon's environment. */
const PASSED_ON = /^(HOME|PATH|TMPDIR|TZ|LANG|NODE_.*|SSL_CERT_.*)$/;

/** The running daemon, started now if there was none. Many clients may call this at once. */
export async function ensureDaemon(home: string): Promise<Owner> {
  const running = await findDaemon(ensureStateFolder(home));
  return running ?? withClaim(home, "starting-daemon", async () => (await findDaemon(home)) ?? spawnDaemon(home));
}

async function spawnDaemon(home: string): Promise<Owner> {
  // A broken file is reported here, to the user, rather than in the daemon's log.
  loadUserSettings(home);
  const logFile = join(home, "daemon.log");
  const log = openSync(logFile, "a", 0o600);
  const { file, execArgv } = entryPoint("cli");
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED_ON.test(name)));
  const child = spawn(process.execPath, [...execArgv, file, "start", "--foreground"], {
    cwd: "/",
    env: { ...env, RUNTIME_HOME: home },
    detached: true,
    stdio: ["ignore", log, log, "ipc"],
  });
  closeSync(log);
  // The daemon closes the channel when it is ready, and so does its death.
  await once(child, "disconnect");
  child.unref();
  const daemon = await findDaemon(home);
  if (daemon) return daemon;
  throw new Fault("daemon_unavailable", "The daemon did not start.", {
    remedy: `The cause is at the end of ${logFile}.`,
  });
}
