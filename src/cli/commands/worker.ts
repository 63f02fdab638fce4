import { stateFolder } from "../../core/home.ts";
import { deferred } from "../../core/waiting.ts";
import { startHost } from "../../daemon/host.ts";
import { INTERRUPTED } from "../../orchestrator/agent.ts";
import { QueueWorker } from "../../queue/worker/worker.ts";
import { dropKeysFromProcess, loadSettings } from "../../settings/load.ts";
import { ensureStateFolder } from "../../state/folders.ts";
import { INTERRUPTED_STATUS } from "../exit-status.ts";
import { report } from "../output.ts";
import { queueContext } from "../queue-context.ts";
import type { SharedFlags } from "../shared-flags.ts";

interface WorkerFlags extends SharedFlags {
  queue: string;
  concurrency?: number;
  lease: number;
}

export async function worker(flags: WorkerFlags): Promise<void> {
  const home = ensureStateFolder(stateFolder(process.env));
  // Each job brings its own project, so the folder that the worker was started in has no say.
  const context = queueContext(flags.queue, { ...flags, project: home }, flags.concurrency);
  const loaded = loadSettings(context, home);
  dropKeysFromProcess(loaded);
  const signalled = deferred();
  let isDraining = false;
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => {
      if (isDraining) process.exit(INTERRUPTED_STATUS);
      isDraining = true;
      signalled.resolve();
    });
  }
  const host = await startHost(home, loaded.settings.concurrency);
  try {
    const running = await QueueWorker.start(host, loaded, { url: flags.queue, leaseMs: flags.lease * 1000, report });
    await signalled.promise;
    await running.drain();
  } finally {
    await host.stop(INTERRUPTED);
  }
}
