// A batch's client asks for its progress, and hears no events: those of 500 agents would swamp it.
import type { Batch } from "../batch/batch.ts";
import { Fault } from "../core/fault.ts";
import type { Handlers } from "./handlers.ts";
import type { Visitor } from "./visitor.ts";

function batchOf(id: string, visitor: Visitor): Batch {
  // An id says which kind it names.
  if (id.startsWith("b-")) return visitor.resident(id) as Batch;
  throw new Fault("bad_usage", `${id} is no batch, nor part of one.`, { remedy: "Stop it with `runtime cancel`." });
}

export const batchHandlers = {
  async "batch.start"({ spec, context }, visitor) {
    const { holdBatch } = await import("../batch/batch.ts");
    const hold = await holdBatch(visitor.host, spec.id, context, spec.replay);
    const started = hold.resident.start(spec, context);
    visitor.keep(spec.id, hold);
    return started;
  },
  async "batch.join"({ id }, visitor) {
    visitor.keep(id, await visitor.host.hold(id, async () => batchOf(id, visitor)));
  },
  "batch.progress": ({ id }, visitor) => batchOf(id, visitor).progress(),
  "batch.summary": ({ id }, visitor) => batchOf(id, visitor).summary(),
  "batch.pause": ({ id, isPaused }, visitor) => batchOf(id, visitor).setPaused(id, isPaused),
} satisfies Partial<Handlers>;
