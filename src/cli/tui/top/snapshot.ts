import type { BatchProgress } from "../../../batch/progress.ts";
import { connectToAllHosts, unlessGone } from "../../../client/connect.ts";
import { crewOf, isOfBatch } from "../../../core/ids.ts";
import type { Connection } from "../../../daemon/connection.ts";
import type { HostStatus } from "../../../orchestrator/status.ts";

export interface HostSnapshot extends HostStatus {
  batches: ({ id: string } & BatchProgress)[];
}

async function snapshotOf(host: Connection): Promise<HostSnapshot[]> {
  const status = await host.call("status", {});
  const batchIds = new Set(status.agents.map(({ id }) => crewOf(id)).filter(isOfBatch));
  const batches = [...batchIds].map((id) =>
    host.call("batch.progress", { id }).then((progress) => (progress ? [{ id, ...progress }] : []), unlessGone),
  );
  return [{ ...status, batches: (await Promise.all(batches)).flat() }];
}

/** The daemon first, then each `run` or `batch` that hosts its own work. */
export async function snapshot(home: string): Promise<HostSnapshot[]> {
  const hosts = await connectToAllHosts(home);
  const all = hosts.map((host) =>
    snapshotOf(host)
      .catch(unlessGone)
      .finally(() => host.close()),
  );
  return (await Promise.all(all)).flat().sort((a, b) => Number(b.isDaemon) - Number(a.isDaemon) || a.pid - b.pid);
}
