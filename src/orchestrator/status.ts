import { MAIN_AGENT } from "../agent/agent-types.ts";
import { NO_USAGE, type Usage } from "../core/usage.ts";
import type { Agent } from "./agent.ts";
import type { Activity } from "./events.ts";
import type { Orchestrator } from "./orchestrator.ts";
import type { PoolUse } from "./pools.ts";
import type { Resident } from "./resident.ts";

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
  agents: host.residents().flatMap(agentsOf),
});

export function agentsOf(resident: Resident): AgentStatus[] {
  const { agents, project } = resident.crew;
  const statuses = new Map([...agents].map(([id, agent]) => [id, agentStatus(agent)]));
  const unopened = { agentType: MAIN_AGENT.name, project, threadId: 0, steps: 0, usage: NO_USAGE };
  for (const stage of resident.betweenTurns?.() ?? []) {
    statuses.set(stage.id, { ...unopened, ...statuses.get(stage.id), ...stage });
  }
  return [...statuses.values()];
}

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
