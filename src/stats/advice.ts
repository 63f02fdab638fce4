// The one thing that held a run back, and the setting that would change it, if there is one.
import { isWait, type Kind, labelOf, percent } from "./kinds.ts";
import type { Figures, Part } from "./time-sheet.ts";

const SHORT_RUN_MS = 1000;
/** A wait with less of the time than this is the usual jostling, and no bottleneck. */
const TELLING_WAIT = 0.15;
const TELLING_QUEUE = 0.25;
const SATURATED = 0.85;

interface Change {
  setting: string;
  value: number;
}

export interface Advice {
  cause: Kind | "cpu" | "workers" | "none";
  /** Absent when no number in the settings would help. */
  change?: Change;
  text: string;
}

const NO_SETTING = "No setting will shorten it";

/** For the waits that no larger pool would end. */
const REMEDIES: Partial<Record<Kind, string>> = {
  "rate limit": `${NO_SETTING}: only a higher limit from the provider, or another model.`,
  retry: `The provider was failing. ${NO_SETTING}.`,
  budget:
    "Each request reserves its worst case, so a larger --budget or a lower maxOutputTokens lets more run at once.",
  approval: "Allow those calls beforehand, with --allow or permissions.allow.",
  git: `Git adds worktrees one at a time. ${NO_SETTING}; tasks that only read can use --isolation none.`,
  paused: `${NO_SETTING}.`,
  after: `The order that "after" gives is the limit. ${NO_SETTING}.`,
  worker: "Start more workers, or raise their --concurrency.",
  folder: "Tasks with a check take turns there. In a git repository, or with --isolation none, they run together.",
};

const isPool = (kind: Kind) =>
  kind === "tasks" ||
  kind === "subagents" ||
  kind === "safeTools" ||
  kind === "unsafeTools" ||
  kind === "modelRequests";

const command = ({ setting, value }: Change): string => `\`runtime config set ${setting} ${value}\``;

export function advise(figures: Figures): Advice {
  const { wallMs, time, queues, limits, load } = figures;
  const [largest] = time;
  if (figures.tasks > 0 && !load) return { cause: "none", text: "It is too early to say what would help." };
  if (!largest || wallMs < SHORT_RUN_MS) return { cause: "none", text: "The run was too short for tuning to matter." };
  // Waits of running tasks come first: while one of them is the limit, more tasks at once would only join its queue.
  const wait = tellingWait(time);
  const queued = queues.filter(({ share }) => share >= TELLING_QUEUE);
  const limit = wait ?? queued.find(({ kind }) => kind === "tasks") ?? queued[0];
  const finding = ({ kind, share }: Part): string =>
    limit === wait
      ? `${percent(share)} of the agents' time was spent ${labelOf(kind)}`
      : `For ${percent(share)} of the run, tasks were ${labelOf(kind)}`;

  if (limit && !isPool(limit.kind)) {
    const isOwn = limit.kind === "rate limit" && limits?.hasRateLimits;
    const remedy = isOwn ? "Your own rateLimits pace it: raise them if the provider allows." : REMEDIES[limit.kind];
    const isFiller = limit.kind === "git" && time.some(({ kind, ms }) => kind === "unsafeTools" && ms > limit.ms);
    const holding = isFiller ? ", holding the unsafeTools slots that the others waited for" : "";
    return { cause: limit.kind, text: `${finding(limit)}${holding}. ${remedy}` };
  }
  const saturation = saturationOf(figures);
  if (saturation) return { cause: "cpu", text: `${saturation}, so more at once would not help. ${NO_SETTING}.` };
  if (load && load.workers >= SATURATED && limits?.workers) {
    const change = { setting: "concurrency.workers", value: 2 * limits.workers };
    const busy = `The worker threads (${limits.workers}) were ${percent(load.workers)} busy`;
    return { cause: "workers", change, text: `${busy}${cpuWords(figures)}: try ${command(change)}.` };
  }
  if (limit && isPool(limit.kind)) {
    const setting = `concurrency.${limit.kind}`;
    const size = limits?.[limit.kind];
    if (!size) return { cause: limit.kind, text: `${finding(limit)}: raise ${setting}.` };
    const value = limit.kind === "tasks" && figures.tasks > size ? Math.min(2 * size, figures.tasks) : 2 * size;
    const how = limit.kind === "tasks" ? `--concurrency ${value}` : command({ setting, value });
    const text = `${finding(limit)} (${size})${cpuWords(figures)}: try ${how}.`;
    return { cause: limit.kind, change: { setting, value }, text };
  }
  // Work that a lost worker or thread was doing has no record.
  if (figures.tasks > 0 && time.reduce((sum, { ms }) => sum + ms, 0) < wallMs / 2)
    return { cause: "none", text: "Less than half of the run was timed, so these shares say little." };
  const most = `${labelOf(largest.kind)}, ${percent(largest.share)}`;
  return { cause: "none", text: `Little time was spent waiting, and the largest part was ${most}. ${NO_SETTING}.` };
}

function tellingWait(time: readonly Part[]): Part | undefined {
  const wait = time.find(({ kind, share }) => isWait(kind) && share >= TELLING_WAIT);
  // A task holds an unsafe slot while it waits for git. If that is what fills them, more slots would only wait too.
  const filler = time.find(({ kind }) => kind === "git" || kind === "tool" || kind === "check" || kind === "setup");
  return wait?.kind === "unsafeTools" && filler?.kind === "git" ? filler : wait;
}

function saturationOf({ load }: Figures): string | undefined {
  if (!load) return undefined;
  const { cpu, ownCpu, mainThread, workers } = load;
  const wantsMore = ownCpu >= cpu / 2 || workers >= SATURATED;
  // A machine that is busy with other programs still gives a mostly idle batch the little that it asks for.
  if (ownCpu >= SATURATED || (cpu >= SATURATED && wantsMore))
    return `The CPU was ${percent(Math.max(cpu, ownCpu))} busy`;
  return mainThread >= SATURATED ? `The host's main thread was ${percent(mainThread)} busy` : undefined;
}

function cpuWords({ load }: Figures): string {
  if (!load) return "";
  if (load.cpu >= SATURATED) return ` while this run used ${percent(load.ownCpu)} of a busy CPU`;
  return ` while the CPU was ${percent(1 - Math.max(load.cpu, load.ownCpu))} idle`;
}
