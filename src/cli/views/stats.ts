import { duration } from "../../core/figures.ts";
import { labelOf, percent } from "../../stats/kinds.ts";
import type { Part, Stats } from "../../stats/time-sheet.ts";
import { table } from "../output.ts";

const BAR_WIDTH = 30;
const PARTS_IN_SUMMARY = 4;

const isVisible = ({ share }: Part): boolean => share >= 0.005;

/** For the end of a batch. */
export function statsSummary({ time, advice }: Stats): string[] {
  const parts = time.filter(isVisible).slice(0, PARTS_IN_SUMMARY);
  if (parts.length === 0) return [];
  return [`Time: ${parts.map(({ kind, share }) => `${percent(share)} ${labelOf(kind)}`).join(", ")}`, advice.text];
}

export function statsLines({ wallMs, time, queues, load, advice }: Stats): string[] {
  const row = ({ kind, ms, share }: Part): string[] => [
    `  ${labelOf(kind)}`,
    duration(ms).padStart(12),
    percent(share).padStart(4),
    "█".repeat(Math.round(share * BAR_WIDTH)),
  ];
  const queued = queues.filter(isVisible);
  const rows = table([...time, ...queued].map(row)).split("\n");
  return [
    `${duration(wallMs)} from first to last.`,
    ...(time.length > 0 ? ["", "Time, summed over all agents:", ...rows.slice(0, time.length)] : []),
    ...(queued.length > 0
      ? ["", "Part of the run in which some task could not start:", ...rows.slice(time.length)]
      : []),
    "",
    ...(load
      ? [
          `CPU: ${percent(load.cpu)} busy, ${percent(load.ownCpu)} with this host; main thread ${percent(load.mainThread)}, workers ${percent(load.workers)}.`,
        ]
      : []),
    advice.text,
  ];
}
