import type { BatchSummary } from "../../batch/tally.ts";
import type { Task } from "../../batch/task.ts";
import { describeFault } from "../../core/fault.ts";
import { duration, usageLine } from "../../core/figures.ts";
import { oneLine, plural } from "../../core/text.ts";
import type { Group } from "../../journal/batch-records.ts";
import { statsSummary } from "./stats.ts";

const GROUPS_SHOWN = 10;

export const countsLine = (counts: BatchSummary["counts"]): string =>
  Object.entries(counts)
    .flatMap(([status, count]) => (count > 0 ? `${count} ${status}` : []))
    .join(", ");

export const groupLine = ({ what, count, ids }: Group): string =>
  `${count} × ${what} (${ids.map((id) => oneLine(id, 40)).join(", ")}${count > ids.length ? ", …" : ""})`;

function section(title: string, groups: readonly Group[]): string[] {
  if (groups.length === 0) return [];
  const more = groups.length > GROUPS_SHOWN ? [`  and ${groups.length - GROUPS_SHOWN} more, in the results`] : [];
  return [`${title}:`, ...groups.slice(0, GROUPS_SHOWN).map((group) => `  ${groupLine(group)}`), ...more];
}

function canaryLine({ ran, passed, left, projectedMs, projectedUsage }: NonNullable<BatchSummary["canary"]>): string {
  const rest = ` The other ${left} would take about ${duration(projectedMs)} and ${usageLine(projectedUsage)}.`;
  return `Canary: ${passed} of ${ran} passed (${Math.round((100 * passed) / ran)}%).${left > 0 ? rest : ""}`;
}

export function summaryLines(summary: BatchSummary): string[] {
  const { id, total, counts, earlier, canary, stoppedBy, branches } = summary;
  return [
    `${plural(total, "task")}: ${countsLine(counts)}${earlier > 0 ? ` (${earlier} from earlier runs)` : ""}`,
    `${duration(summary.durationMs)}; ${usageLine(summary.usage)}`,
    ...(summary.stats ? statsSummary(summary.stats) : []),
    ...section("Failures", summary.failures),
    ...section("To review", summary.remarks),
    ...section("Refused calls", summary.denials),
    ...section("Notices", summary.notices),
    canary && canaryLine(canary),
    stoppedBy && `Stopped: ${describeFault(stoppedBy)}`,
    `Results: ${summary.results}`,
    branches > 0 && `Review the work with \`runtime diff ${id}\`, and merge it with \`runtime land ${id}\`.`,
    counts.verified + counts.done < total &&
      `The same command${canary ? ", less --canary," : " again"} does what has not succeeded.`,
  ].filter((line) => typeof line === "string");
}

/** A task as --dry-run shows it. */
export function taskLines({ id, prompt, cwd, after, ...rest }: Task, project: string): string[] {
  const fields = Object.entries({ prompt, cwd: cwd === project ? undefined : cwd, after: after?.join(", "), ...rest });
  const line = (name: string, value: string): string =>
    `  ${name.padEnd(6)}  ${value.replaceAll("\n", "\n          ")}`;
  return [id, ...fields.flatMap(([name, value]) => (value === undefined ? [] : line(name, value)))];
}
