import { describeFault, Fault, faultData } from "../core/fault.ts";
import type { Orchestrator } from "../orchestrator/orchestrator.ts";
import type { Settings } from "../settings/schema.ts";
import { watchUserSettings } from "../settings/watch.ts";

/**
 * Resizes a host and its running work at each change to the user's file, until the result is called.
 * `sizesOf` gives the host's own sizes, from the user's settings.
 */
export function followSettings(
  host: Orchestrator,
  sizesOf: (user: Settings) => Settings["concurrency"],
  log: (text: string) => void,
): () => void {
  return watchUserSettings(host.home, (settings) => {
    const keep = (error: unknown, crews = host.crews()): void => {
      const text = `The ${host.isDaemon ? "daemon" : "batch"} keeps its earlier concurrency. ${describeFault(faultData(error))}`;
      log(text);
      for (const crew of crews) crew.notify(text);
    };
    try {
      if (settings instanceof Fault) throw settings;
      host.resize(sizesOf(settings));
    } catch (error) {
      return keep(error);
    }
    for (const resident of host.residents()) {
      try {
        resident.crew.setups.followConcurrency();
        resident.onResized?.();
      } catch (error) {
        // One project's broken file is no reason for the others to keep their sizes.
        keep(error, [resident.crew]);
      }
    }
  });
}
