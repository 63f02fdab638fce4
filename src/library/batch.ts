import { loadInput } from "../batch/input/load.ts";
import { batchIdFor } from "../batch/lookup.ts";
import { readResults } from "../batch/results-file.ts";
import type { BatchSpec } from "../batch/spec.ts";
import { describeFault, Fault } from "../core/fault.ts";
import type { Connection } from "../daemon/connection.ts";
import type { ClientContext } from "../settings/client-context.ts";
import type { BatchOptions, BatchResult } from "./api.ts";
import { Listening } from "./listening.ts";

export async function runBatch(
  connection: Connection,
  context: ClientContext,
  given: string | readonly unknown[],
  options: BatchOptions,
): Promise<BatchResult> {
  const { verify, setup, concurrency, attempts = 3, isolation, schema, signal, onApproval } = options;
  const source = typeof given === "string" ? { file: given } : { list: given };
  const input = await loadInput({ ...source, verify, setup, name: options.name, project: context.project });
  const id = await batchIdFor(input, context, options.fresh);
  const spec: BatchSpec = {
    ...{ id, name: input.name, tasks: input.tasks, attempts, isolation, schema, share: [] },
    keepsGoing: options.keepGoing ?? false,
    waitsForApprovals: onApproval !== undefined,
  };
  const flags = concurrency
    ? { ...context.flags, concurrency: { ...(context.flags.concurrency as object), tasks: concurrency } }
    : context.flags;

  signal?.throwIfAborted();
  const listening = new Listening(connection, options);
  const started = await connection.call("batch.start", { spec, context: { ...context, flags }, hearsEvents: true });
  if (started.isAttached) {
    throw new Fault("busy", `This batch is already running, as ${id}.`, { remedy: "Await it, or give another name." });
  }
  const unused = input.unusedColumns.map((column) => `Nothing reads the tasks' "${column}".`);
  listening.notice(id, [...unused, ...started.notices]);
  const summary = await listening.during(id, connection.call("batch.summary", { id }), signal);

  const results = [];
  for await (const result of readResults(summary.results)) results.push(result);
  const { counts, usage, stoppedBy } = summary;
  return {
    id,
    results,
    counts,
    usage: { ...usage },
    ...(stoppedBy && { error: describeFault(stoppedBy), errorCode: stoppedBy.code }),
  };
}
