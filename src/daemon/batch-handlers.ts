// A batch's client asks for its progress, and hears no events unless it wants them: those of 500 agents would swamp it.

import type { Batch } from "../batch/batch.ts";
import { Fault } from "../core/fault.ts";
import { isOfBatch } from "../core/ids.ts";
import { loadSettings } from "../settings/load.ts";
import type { Handlers } from "./handlers.ts";
import type { Visitor } from "./visitor.ts";

function batchOf(id: string, visitor: Visitor): Batch {
  // An id says which kind it names.
  if (isOfBatch(id)) return visitor.resident(id) as Batch;
  throw new Fault("bad_usage", `${id} is no batch, nor part of one.`, { remedy: "Stop it with `runtime cancel`." });
}

/** A batch that hosts itself is resized as a daemon is. Where files cannot be watched, it keeps its sizes. */
async function followWhileRunning(batch: Batch, { host }: Visitor): Promise<void> {
  const { followSettings } = await import("./follow-settings.ts");
  const sizes = () => loadSettings(batch.crew.setup.loaded.context, host.home).settings.concurrency;
  const stop = followSettings(host, sizes, host.log);
  await batch.idle();
  stop();
}

export const batchHandlers = {
  async "batch.start"({ spec, context, hearsEvents }, visitor) {
    const { workers, launcher } = visitor.host;
    // Each takes as long to start as all that follows here.
    if (spec.queue === undefined) await workers.warmUp(spec.tasks.length).then(() => launcher.warmUp());
    const { holdBatch } = await import("../batch/batch.ts");
    const queue = spec.queue === undefined ? undefined : await import("../queue/submitter/dispatcher.ts");
    const hold = await holdBatch(visitor.host, spec.id, context, spec.replay, visitor.tools);
    const started = hold.resident.start(spec, context, queue?.openDispatcher);
    if (hearsEvents) visitor.attach(spec.id, hold, false);
    else visitor.keep(spec.id, hold);
    if (!visitor.host.isDaemon && !(await started).isAttached)
      followWhileRunning(hold.resident, visitor).catch(() => {});
    return started;
  },
  async "batch.join"({ id }, visitor) {
    visitor.keep(id, await visitor.host.hold(id, async () => batchOf(id, visitor)));
  },
  "batch.progress": ({ id }, visitor) => batchOf(id, visitor).progress(),
  "batch.activities": ({ id }, visitor) => batchOf(id, visitor).activities(),
  "batch.summary": ({ id }, visitor) => batchOf(id, visitor).summary(),
  "batch.pause": ({ id, isPaused }, visitor) => batchOf(id, visitor).setPaused(id, isPaused),
} satisfies Partial<Handlers>;
