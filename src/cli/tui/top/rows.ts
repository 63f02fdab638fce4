import { basename } from "node:path";
import { clock, compareNaturally, count, dollars } from "../../../core/figures.ts";
import { crewOf, isOfBatch } from "../../../core/ids.ts";
import { plural } from "../../../core/text.ts";
import type { Usage } from "../../../core/usage.ts";
import type { AgentStatus } from "../../../orchestrator/status.ts";
import { fit, hang, pad, shownLine } from "../layout.ts";
import { bold, cyan, dim, green, type Paint, red, yellow } from "../style.ts";
import type { HostSnapshot } from "./snapshot.ts";

const BAR_CELLS = 10;

const spent = ({ costUsd, inputTokens, outputTokens }: Usage): string =>
  costUsd ? dollars(costUsd) : `${count(inputTokens + outputTokens)} tok`;

/** What an agent waits for, in the words that the summary counts by. A pool has the name of its setting. */
function stateOf({ id, activity }: AgentStatus): { name: string; detail: string; paint: Paint } {
  if (!activity) return { name: id === crewOf(id) ? "idle" : "starting", detail: "", paint: dim };
  const { kind, detail } = activity;
  if (kind === "wait") return { name: `wait: ${detail}`, detail: "", paint: detail === "approval" ? red : yellow };
  if (kind === "tool") return { name: detail.startsWith("Bash(") ? "command" : "tool", detail, paint: green };
  return { name: kind, detail: kind === "model" ? detail : "", paint: kind === "subagents" ? dim : cyan };
}

function poolRow(name: string, active: number, limit: number | null, queued: number, note = ""): string {
  const filled = limit ? Math.min(BAR_CELLS, Math.ceil((BAR_CELLS * active) / limit)) : 0;
  const bar = (queued > 0 ? yellow : green)("█".repeat(filled)) + dim("·".repeat(BAR_CELLS - filled));
  const use = `${active}/${limit ?? "auto"}`.padStart(9);
  return `  ${name.padEnd(14)}${bar}${use}  ${[queued > 0 && yellow(`${queued} queued`), dim(note)].filter(Boolean).join("  ")}`;
}

function hostRows({ pid, isDaemon, memoryBytes, workers, pools, endpoints, batches }: HostSnapshot): string[] {
  const threads = `${workers.threads}/${workers.limit} worker threads`;
  return [
    `${bold(isDaemon ? "daemon" : "host")} ${pid}${dim(` · ${Math.round(memoryBytes / 2 ** 20)} MiB · ${threads}`)}`,
    ...batches.map(({ id, total, counts, running, slots, isPaused }) => {
      const ended = Object.values(counts).reduce((sum, each) => sum + each);
      const note = `${ended}/${total} ended${isPaused ? ", paused" : ""} · ${id}`;
      return poolRow("tasks", running, slots, Math.max(0, total - ended - running), note);
    }),
    ...endpoints.map(({ baseUrl, inFlight, cap, queued, pausedMs }) => {
      const note = pausedMs > 0 ? `held back for ${clock(pausedMs + 999)}` : shownLine(new URL(baseUrl).host);
      return poolRow("modelRequests", inFlight, cap && Math.floor(cap), queued, note);
    }),
    ...Object.entries(pools).map(([name, { active, limit, queued }]) => poolRow(name, active, limit, queued)),
  ];
}

/** How many agents are in each state, the commonest first, and then each host's pools. */
export function summaryRows(hosts: HostSnapshot[], width: number): string[] {
  if (hosts.length === 0) return ["Nothing is running."];
  const agents = hosts.flatMap((host) => host.agents);
  const tally = new Map<string, { total: number; paint: Paint }>();
  for (const { name, paint } of agents.map(stateOf))
    tally.set(name, { total: (tally.get(name)?.total ?? 0) + 1, paint });
  const states = [...tally].sort(([, a], [, b]) => b.total - a.total);
  const parts = states.map(([name, { total, paint }]) => paint(`${total} ${name}`));
  return [
    ...hang("", [bold(plural(agents.length, "agent")), ...parts].join(dim(" · ")), width),
    ...hosts.flatMap((host) => ["", ...hostRows(host).map((row) => fit(row, width).trimEnd())]),
  ];
}

/** Sessions before batches, and each agent's subagents right below it. */
export const sortedAgents = (hosts: HostSnapshot[]): AgentStatus[] =>
  hosts
    .flatMap((host) => host.agents)
    .sort((a, b) => b.id.charCodeAt(0) - a.id.charCodeAt(0) || compareNaturally(a.id, b.id));

function nameOf({ id, label, project }: AgentStatus): string {
  if (id === crewOf(id)) return shownLine(`session in ${basename(project)}`);
  return "  ".repeat(id.split(".").length - (isOfBatch(id) ? 2 : 1)) + shownLine(label);
}

export function matches(agent: AgentStatus, filter: string): boolean {
  const { name, detail } = stateOf(agent);
  return `${agent.id} ${nameOf(agent)} ${name} ${detail}`.toLowerCase().includes(filter.toLowerCase());
}

/** A heading, and a row for each agent given. */
export function agentRows(agents: AgentStatus[], width: number): string[] {
  const idWidth = agents.reduce((most, { id }) => Math.max(most, id.length), 2);
  const room = Math.max(20, width - idWidth - 24);
  const nameWidth = Math.min(30, Math.floor(room * 0.45));
  const row = (id: string, name: string, doing: string, since: string, steps: string, used: string): string =>
    `${pad(id, idWidth)} ${pad(name, nameWidth)} ${pad(doing, room - nameWidth)} ${since.padStart(6)} ${steps.padStart(5)} ${used.padStart(8)}`;
  const rows = agents.map((agent) => {
    const { id, activity, steps, usage } = agent;
    const { name, detail, paint } = stateOf(agent);
    const doing = activity?.kind === "tool" ? paint(shownLine(detail)) : `${paint(name)} ${dim(shownLine(detail))}`;
    return row(
      dim(id),
      nameOf(agent),
      doing,
      activity ? clock(Date.now() - activity.since) : "",
      String(steps),
      spent(usage),
    );
  });
  return [bold(row("ID", "AGENT", "DOING", "FOR", "STEPS", "USED")), ...rows];
}
