import { Fault, type FaultData } from "../core/fault.ts";
import { deferred, MAX_TIMER_MS } from "../core/waiting.ts";
import { loadUserSettings } from "../settings/load.ts";
import { KEY_VARIABLES } from "../settings/presets.ts";
import { claim } from "../state/claims.ts";
import { DAEMON_CLAIM } from "./daemon-claim.ts";
import { followSettings } from "./follow-settings.ts";
import { giveMemoryBack } from "./give-memory-back.ts";
import { startHost } from "./host.ts";

const STOPPED: FaultData = {
  code: "cancelled",
  message: "The daemon was stopped.",
  remedy: "Resume with `runtime run --continue`, or run the same batch again.",
};

/** Serves until `runtime stop` or a signal, then stops all work resumably. Throws `busy` if a daemon already runs. */
export async function runDaemon(home: string, hooks: { onReady(): void; log(text: string): void }): Promise<void> {
  const { concurrency, apiKeyEnv } = loadUserSettings(home);
  for (const name of Object.keys(process.env)) {
    // The exporter would send its own to each client's collector, and a custom tool's programs would inherit the keys.
    if (name.startsWith("OTEL_EXPORTER_") || name === apiKeyEnv || KEY_VARIABLES.includes(name))
      delete process.env[name];
  }
  const stopping = deferred();
  const host = await startHost(home, concurrency, () => stopping.resolve());
  const held = await claim(home, DAEMON_CLAIM, host.presence);
  if (!("release" in held)) {
    throw new Fault("busy", `A daemon is already running, as process ${held.pid}.`, {
      remedy: "`runtime stop` ends it.",
    });
  }
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => stopping.resolve());
  // One session's stray rejection must not take down everyone else's work.
  process.on("unhandledRejection", (error) => hooks.log(error instanceof Error ? `${error.stack}` : String(error)));
  const stopWatching = followSettings(host, (user) => user.concurrency, hooks.log);
  giveMemoryBack(host);
  const keepAlive = setInterval(() => {}, MAX_TIMER_MS);
  hooks.onReady();

  await stopping.promise;
  stopWatching();
  await host.stop(STOPPED);
  held.release();
  clearInterval(keepAlive);
}
