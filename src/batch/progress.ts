import { callSummary } from "../core/call-summary.ts";
import type { Usage } from "../core/usage.ts";
import { openCall } from "../journal/agent-state.ts";
import type { Group, TaskStatus } from "../journal/batch-records.ts";
import type { Crew } from "../orchestrator/crew.ts";
import type { Run } from "./dispatch.ts";
import type { Scheduler } from "./scheduler.ts";

const TASKS_SHOWN = 8;

export interface BatchProgress {
  total: number;
  counts: Record<TaskStatus, number>;
  /** How many of the successes are from earlier runs. */
  earlier: number;
  running: number;
  /** `concurrency.tasks`. */
  slots: number;
  /** How many wait in a queue for a worker. */
  queued: number;
  /** That queue cannot be reached just now. */
  isCutOff?: boolean;
  /** Calls that wait for a person. */
  questions: number;
  isPaused: boolean;
  usage: Usage;
  elapsedMs: number;
  failures: Group[];
  /** The tasks that have run longest. */
  doing: { id: string; agentId: string; text: string }[];
}

export function progressOf(
  crew: Crew,
  { spec, results: { tally }, running, startedAt, dispatch }: Scheduler,
): BatchProgress {
  const doing = [];
  let queued = 0;
  for (const run of running.values()) {
    if (run?.isQueued) queued++;
    else if (run && doing.length < TASKS_SHOWN)
      doing.push({ id: run.task.id, agentId: run.entry.started.agentId, text: describe(run) });
  }
  return {
    total: spec.tasks.length,
    counts: { ...tally.counts },
    earlier: tally.earlier,
    slots: crew.setup.settings.concurrency.tasks,
    running: running.size - queued,
    queued,
    isCutOff: dispatch?.isCutOff,
    questions: crew.services.inbox.questionsOf(crew.id).length,
    isPaused: crew.pauses.has(crew.id),
    usage: crew.history.spent,
    elapsedMs: Date.now() - startedAt,
    failures: tally.failures.list().slice(0, 3),
    doing,
  };
}

export function describe({ agent, activity = agent?.activity }: Run): string {
  if (!activity) return "starting";
  const { kind, detail, callId } = activity;
  const call = agent && kind === "tool" && openCall(agent.state, callId)?.call;
  if (call) return callSummary(call, agent.root);
  if (kind === "wait") return `waiting: ${detail}`;
  return kind === "model" ? "thinking" : kind === "compaction" ? "compacting" : detail;
}
