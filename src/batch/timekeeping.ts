import type { Crew } from "../orchestrator/crew.ts";
import type { HostEvent } from "../orchestrator/events.ts";
import { loadMeter } from "../stats/load.ts";
import { type Limits, type Stats, TimeSheet } from "../stats/time-sheet.ts";

const SAMPLE_MS = 5000;

function limitsOf({ setup: { settings, shares }, services }: Crew): Limits {
  const shared = (name: "safeTools" | "unsafeTools" | "modelRequests"): number | undefined => {
    const sizes = [shares[name]?.concurrency, services.concurrency[name]].filter((size) => typeof size === "number");
    return sizes.length > 0 ? Math.min(...sizes) : undefined;
  };
  return {
    workers: services.concurrency.workers,
    tasks: settings.concurrency.tasks,
    subagents: settings.concurrency.subagents,
    safeTools: shared("safeTools"),
    unsafeTools: shared("unsafeTools"),
    modelRequests: shared("modelRequests"),
    hasRateLimits: Object.values(settings.rateLimits).some(Boolean),
  };
}

/** Records the load during one run, and folds its records as they come. The result ends both, and gives the figures. */
export function keepTime(crew: Crew): () => Stats {
  const sheet = new TimeSheet(crew.id);
  const fold = (event: HostEvent): void => {
    if ("at" in event) sheet.apply(event);
  };
  const measure = loadMeter(crew.services);
  const sample = (): void => crew.record(crew.id, { type: "load.sampled", ...measure(), limits: limitsOf(crew) });
  const timer = setInterval(sample, SAMPLE_MS).unref();
  crew.events.on("event", fold);
  return () => {
    clearInterval(timer);
    sample();
    crew.events.off("event", fold);
    return sheet.stats();
  };
}
