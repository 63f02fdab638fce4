import { loadInput } from "../../batch/input/load.ts";
import { batchIdFor, latestEntries, readLedger } from "../../batch/lookup.ts";
import type { BatchSpec } from "../../batch/spec.ts";
import type { BatchSummary } from "../../batch/tally.ts";
import { connectOrHost, connectTo, connectToOwner } from "../../client/connect.ts";
import { Fault } from "../../core/fault.ts";
import { stateFolder } from "../../core/home.ts";
import { plural } from "../../core/text.ts";
import type { Connection } from "../../daemon/connection.ts";
import { resultsPath } from "../../journal/format.ts";
import type { ClientContext } from "../../settings/client-context.ts";
import type { BatchFlags } from "../batch-flags.ts";
import { INTERRUPTED_STATUS } from "../exit-status.ts";
import { print, printJson, report } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";
import { cancelOnSignal } from "../signals.ts";
import { showProgress } from "../views/batch-progress.ts";
import { summaryLines, taskLines } from "../views/batch-summary.ts";
import { copyResults, outPath } from "./batch-results.ts";

/** Enough that workers stay busy while the submitter is away. */
const MAX_QUEUED_TASKS = 10_000;

export async function batch(file: string | undefined, flags: BatchFlags): Promise<void> {
  const { queue } = flags;
  const context =
    queue === undefined
      ? clientContext(flags, { concurrency: { tasks: flags.concurrency } })
      : (await import("../queue-context.ts")).queueContext(queue, flags, flags.concurrency ?? MAX_QUEUED_TASKS);
  const home = stateFolder(context.env);
  const { project } = context;
  const schema = flags.schema && (await (await import("../schema-file.ts")).readSchemaFile(flags.schema)).json;
  const entriesOf = (identity: string) => latestEntries(home, identity, project);
  const input = await loadInput({ ...flags, file, project, resuming: flags.fresh ? undefined : { entriesOf, schema } });
  const { name, tasks, unusedColumns } = input;
  const out = flags.out === undefined || flags.out === "-" ? undefined : outPath(flags.out, [file, flags.schema]);
  if (file && unusedColumns.length > 0)
    report(`No field or template reads these columns: ${unusedColumns.join(", ")}.`);
  if (flags.dryRun) {
    if (flags.json) printJson(tasks);
    else print([...tasks.flatMap((task) => taskLines(task, project)), plural(tasks.length, "task")].join("\n"));
    return;
  }

  const id = await batchIdFor(input, context, flags.fresh);
  const { attempts, retryModel, isolation, share = [], canary, replay } = flags;
  const spec: BatchSpec = {
    ...{ id, name, tasks, out, attempts, retryModel, isolation, share, schema, canary, replay, queue },
    idsAreFiles: flags.each !== undefined,
    keepsGoing: flags.keepGoing ?? false,
    waitsForApprovals: flags.waitForApprovals ?? false,
  };
  const { connection, isAttached, notices } = await startOrAttach(spec, context, flags.detach ?? false);
  try {
    for (const notice of notices) report(notice);
    report(
      isAttached
        ? `Batch ${id} is already running, with the tasks and flags that it was started with. Attached.`
        : `Batch ${id}: ${plural(tasks.length, "task")}.`,
    );
    if (flags.detach && flags.json) printJson({ id, results: out ?? resultsPath(home, id) });
    else if (flags.detach) print(`Follow it with \`runtime attach ${id}\`.`);
    if (flags.detach) return;
    const summary = await follow(connection, id);
    if (flags.out === "-" || (out && out !== summary.results)) await copyResults(resultsPath(home, id), out);
    conclude(summary, flags, flags.out === "-");
  } finally {
    await connection.close();
  }
}

/** `runtime attach` for a batch. Leaving it stops nothing, and one that has ended shows its summary. */
export async function attachToBatch(owner: Connection | undefined, id: string, flags: SharedFlags): Promise<void> {
  await owner?.call("batch.join", { id });
  conclude(await (owner ? follow(owner, id) : storedSummary(id)), flags, false);
}

async function storedSummary(id: string): Promise<BatchSummary> {
  const home = stateFolder(process.env);
  await (await import("../../client/stored.ts")).projectOf(home, id);
  const { summary } = await readLedger(home, id);
  if (summary) return summary;
  throw new Fault("not_found", `${id} is not running, and its last run was cut off.`, {
    remedy: "Run its command again to go on from there.",
  });
}

async function startOrAttach(
  spec: BatchSpec,
  context: ClientContext,
  isDetached: boolean,
): Promise<{ connection: Connection; isAttached: boolean; notices: string[] }> {
  const home = stateFolder(context.env);
  const daemon = async (): Promise<Connection> =>
    connectTo(await (await import("../../client/start-daemon.ts")).ensureDaemon(home));
  for (let isRetry = false; ; isRetry = true) {
    const connection =
      (await connectToOwner(home, spec.id)) ?? (await (isDetached ? daemon() : connectOrHost(context)));
    // Already now, since the start may wait for MCP servers.
    const isInProcess = connection.isInProcess && spec.queue === undefined;
    if (!isDetached) cancelOnSignal({ isInProcess }, () => connection.call("cancel", { id: spec.id }));
    try {
      return { connection, ...(await connection.call("batch.start", { spec, context })) };
    } catch (error) {
      await connection.close();
      // Another copy, started at the same moment, has claimed it.
      if (isRetry || !(error instanceof Fault && error.code === "busy")) throw error;
    }
  }
}

async function follow(connection: Connection, id: string): Promise<BatchSummary> {
  const stopShowing = showProgress(() => connection.call("batch.progress", { id }));
  try {
    return await connection.call("batch.summary", { id });
  } catch (error) {
    // A host leaves as soon as its own batch has ended, maybe before its answer is out.
    if (error instanceof Fault && error.code === "daemon_unavailable") return await storedSummary(id);
    throw error;
  } finally {
    stopShowing();
  }
}

function conclude(summary: BatchSummary, { json }: SharedFlags, isStdoutTaken: boolean): void {
  if (json && !isStdoutTaken) printJson(summary);
  else (isStdoutTaken ? report : print)(summaryLines(summary).join("\n"));
  const { counts, total, canary, stoppedBy } = summary;
  const isWhole = !stoppedBy && counts.verified + counts.done === total - (canary?.left ?? 0);
  process.exitCode = stoppedBy?.code === "cancelled" ? INTERRUPTED_STATUS : isWhole ? 0 : 1;
}
