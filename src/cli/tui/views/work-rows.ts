// The rows that show a turn under way.

import type { WatchedAgent, Work } from "../../../client/work.ts";
import { clock, compareNaturally } from "../../../core/figures.ts";
import { plural } from "../../../core/text.ts";
import type { Activity } from "../../../orchestrator/events.ts";
import { fit, fitBefore, shownLine } from "../layout.ts";
import { bold, cyan, dim, magenta, yellow } from "../style.ts";
import { callTitle } from "./blocks.ts";
import { todoLines } from "./todos.ts";

export const SPIN_MS = 100;
const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const MAX_TODO_ROWS = 6;
const MAX_STEERING_ROWS = 3;

const WAITS: Record<string, string> = {
  approval: "approval",
  "rate limit": "the provider's rate limit",
  retry: "a retry",
  budget: "room in the budget",
  paused: "`runtime resume`",
};

/** Any other cause is a pool, and has the name of the setting that sizes it. */
const waitedFor = ({ detail }: Activity): string => WAITS[detail] ?? `a slot in ${detail}`;

const spinner = (now: number): string => cyan(FRAMES.charAt(Math.floor(now / SPIN_MS) % FRAMES.length));

function doing(activity: Activity | undefined): string {
  if (activity?.kind === "wait") return yellow(`waiting for ${waitedFor(activity)}`);
  if (activity?.kind === "tool") return shownLine(activity.detail);
  if (activity?.kind === "compaction") return "compacting";
  return activity?.kind === "subagents" ? "waiting for its subagents" : activity ? "thinking" : "working";
}

export function subagentRow(agent: WatchedAgent, width: number, now: number): string {
  const indent = "  ".repeat(agent.id.split(".").length - 2);
  const start = `${indent}${spinner(now)} ${magenta(shownLine(agent.label, 32))} ${dim("›")} ${doing(agent.activity)}`;
  return fitBefore(start, dim(` · ${plural(agent.callCount, "call")} · ${clock(now - agent.startedAt)}`), width);
}

const byId = (a: WatchedAgent, b: WatchedAgent): number => compareNaturally(a.id, b.id);

function callRows({ main, subagents }: Work, root: string, width: number, most: number, now: number): string[] {
  const rows: (() => string)[] = subagents.sort(byId).map((agent) => () => subagentRow(agent, width, now));
  for (const { call, activity, subagent, wasPreviewed } of main.calls.values()) {
    // The question itself says that a call waits for approval. A client that attached since has heard no activity.
    if (subagent || (activity ? activity.detail === "approval" : wasPreviewed)) continue;
    const state = activity && (activity.kind === "wait" ? doing(activity) : clock(now - activity.since));
    const mark = activity ? spinner(now) : dim("○");
    rows.push(() => fitBefore(`${mark} ${callTitle(call, root)}`, state ? dim(` · ${state}`) : "", width));
  }
  const shown = (rows.length > most ? rows.slice(0, most - 1) : rows).map((row) => row());
  return rows.length > most ? [...shown, dim(`  … and ${rows.length - shown.length} more (/agents)`)] : shown;
}

function headline({ main }: Work, now: number): string {
  const { activity } = main;
  let text = activity?.kind === "model" ? "Thinking" : "Working";
  if (activity?.kind === "compaction") text = "Compacting the conversation";
  // Work that belongs to no call is a hook's.
  if (activity?.kind === "tool" && !activity.callId) text = shownLine(activity.detail);
  if (activity?.kind === "wait" && !activity.callId) text = yellow(`Waiting for ${waitedFor(activity)}`);
  return `${spinner(now)} ${bold(text)}${dim(` · ${clock(now - main.startedAt)} · esc interrupts`)}`;
}

/** With `isAsking`, a question has the user's attention, and the rows make way for it. */
export function workRows(work: Work, root: string, width: number, height: number, isAsking: boolean): string[] {
  const now = Date.now();
  const queued = work.steering.filter((text) => text !== undefined);
  const steering = queued.slice(-MAX_STEERING_ROWS).map((text) => dim(`  ↳ queued: ${shownLine(text)}`));
  const sections = [steering];
  if (work.main.isRunning) {
    const calls = callRows(work, root, width, Math.max(2, Math.floor(height / (isAsking ? 6 : 3))), now);
    const isPlanned = work.todos.some(({ status }) => status !== "completed");
    const todos = isPlanned ? todoLines(work.todos, width, MAX_TODO_ROWS) : [];
    sections.unshift(calls, isAsking ? [] : [headline(work, now), ...todos]);
  }
  return sections.flatMap((rows) => (rows.length > 0 ? ["", ...rows.map((row) => fit(row, width))] : []));
}
