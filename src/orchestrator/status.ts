import type { Usage } from "../core/usage.ts";
import type { Agent } from "./agent.ts";
import type { Activity } from "./events.ts";
import type { Orchestrator } from "./orchestrator.ts";
import type { PoolUse } from "./pools.ts";

export interface AgentStatus {
  id: string;
  agentType: string;
  label: string;
  project: string;
  /** 0 is the main thread. */
  threadId: number;
  steps: number;
  usage: Usage;
  /** Absent between turns. */
  activity?: Activity;
}

export interface HostStatus {
  pid: number;
  isDaemon: boolean;
  launcherPid?: number;
  memoryBytes: number;
  workers: ReturnType<Orchestrator["workers"]["snapshot"]>;
  pools: Record<keyof Orchestrator["pools"], PoolUse>;
  endpoints: ReturnType<Orchestrator["traffic"]["snapshot"]>;
  agents: AgentStatus[];
}

export const statusOf = (host: Orchestrator): HostStatus => ({
  pid: process.pid,
  isDaemon: host.isDaemon,
  launcherPid: host.launcher.pid,
  memoryBytes: process.memoryUsage.rss(),
  workers: host.workers.snapshot(),
  pools: { safeTools: host.pools.safeTools.snapshot(), unsafeTools: host.pools.unsafeTools.snapshot() },
  endpoints: host.traffic.snapshot(),
  agents: host.crews().flatMap((crew) => [...crew.agents.values()].map(agentStatus)),
});

const agentStatus = ({ id, state, crew, threadId, activity }: Agent): AgentStatus => ({
  id,
  agentType: state.started.agentType,
  label: state.started.label,
  project: crew.project,
  threadId,
  steps: state.turn?.steps ?? 0,
  usage: state.usage,
  activity,
});
