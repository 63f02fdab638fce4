import { connectToAnyVersion, findDaemon, unlessGone } from "../../client/connect.ts";
import { usageLine } from "../../core/figures.ts";
import { stateFolder } from "../../core/home.ts";
import { oneLine } from "../../core/text.ts";
import type { HostStatus } from "../../orchestrator/status.ts";
import { print, printJson, table } from "../output.ts";
import type { SharedFlags } from "../shared-flags.ts";

export async function status(flags: SharedFlags): Promise<void> {
  const daemon = await findDaemon(stateFolder(process.env));
  if (!daemon) {
    process.exitCode = 1;
    return flags.json ? printJson({ pid: null }) : print("No daemon is running. `runtime start` starts one.");
  }
  const { connection, version } = await connectToAnyVersion(daemon);
  const host = await connection.call("status", {});
  if (flags.json) printJson({ ...host, version });
  else print(describe(host, version));
}

function describe({ pid, memoryBytes, workers, pools, agents }: HostStatus, version: string): string {
  const overview = [
    ["daemon", `pid ${pid}, version ${version}, ${Math.round(memoryBytes / 2 ** 20)} MiB`],
    ["workers", `${workers.threads} of ${workers.limit} threads, running ${workers.agents} agents`],
    ...Object.entries(pools).map(([name, use]) => [name, `${use.active} of ${use.limit} in use, ${use.queued} queued`]),
  ];
  const rows = agents.map(({ id, agentType, label, activity, usage }) => [
    id,
    oneLine(label || agentType, 30),
    activity ? oneLine(`${activity.kind}: ${activity.detail}`, 50) : "idle",
    usageLine(usage),
  ]);
  return `${table(overview)}\n\n${rows.length > 0 ? table([["ID", "AGENT", "DOING", "USED"], ...rows]) : "No agents are live."}`;
}

export async function stop(flags: SharedFlags): Promise<void> {
  const daemon = await findDaemon(stateFolder(process.env));
  if (daemon) {
    const { connection } = await connectToAnyVersion(daemon);
    const gone = new Promise<void>((done) => connection.events.once("lost", done));
    await connection.call("stop", {}).catch(unlessGone);
    await gone;
  }
  if (flags.json) printJson({ stopped: daemon?.pid ?? null });
  else
    print(
      daemon ? `Stopped the daemon, process ${daemon.pid}. Unfinished work can be resumed.` : "No daemon is running.",
    );
}
