// How busy the CPU was, which decides whether more work at once would help.
import { readFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import type { EventOf } from "../journal/records.ts";

/** Linux counts a process's time in hundredths of a second, whatever the kernel's own tick. */
const TICK_MS = 10;

export type Load = Pick<EventOf<"load.sampled">, "durationMs" | "cpu" | "ownCpu" | "mainThread" | "workers">;

interface Host {
  readonly launcher: { readonly pid?: number };
  readonly workers: { readonly busyMs: number };
}

function readIfPresent(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

/** The cores that this process may use: in a container, often fewer than it can see. */
function usableCores(): number {
  const [quota, period] = readIfPresent("/sys/fs/cgroup/cpu.max").split(" ").map(Number);
  return Math.min(availableParallelism(), quota && period ? quota / period : Number.POSITIVE_INFINITY);
}

/** CPU time of the launcher and of every command that has ended. */
function commandsMs(launcherPid: number | undefined): number {
  const stat = launcherPid ? readIfPresent(`/proc/${launcherPid}/stat`) : "";
  const ticks = stat.slice(stat.lastIndexOf(")")).split(" ").slice(12, 16);
  return TICK_MS * ticks.reduce((sum, count) => sum + Number(count), 0);
}

function reading({ launcher, workers }: Host) {
  const { user, system } = process.cpuUsage();
  const times = cpus().map((cpu) => cpu.times);
  return {
    at: performance.now(),
    idleMs: times.reduce((sum, { idle }) => sum + idle, 0),
    busyMs: times.reduce((sum, { user, nice, sys, irq }) => sum + user + nice + sys + irq, 0),
    ownMs: (user + system) / 1000 + commandsMs(launcher.pid),
    loopMs: performance.eventLoopUtilization().active,
    workersMs: workers.busyMs,
  };
}

const share = (part: number, whole: number): number =>
  whole > 0 ? Math.max(0, Math.round((100 * part) / whole) / 100) : 0;

/** Each call of the result gives the load since the last. */
export function loadMeter(host: Host): () => Load {
  const cores = usableCores();
  let last = reading(host);
  return () => {
    const [before, now] = [last, reading(host)];
    last = now;
    const ms = now.at - before.at;
    const busyMs = now.busyMs - before.busyMs;
    const cpu = share(busyMs, busyMs + now.idleMs - before.idleMs);
    return {
      durationMs: Math.round(ms),
      cpu,
      // Elsewhere the commands' time cannot be read, so all that the machine does is taken for ours.
      ownCpu: process.platform === "linux" ? share(now.ownMs - before.ownMs, ms * cores) : cpu,
      mainThread: share(now.loopMs - before.loopMs, ms),
      workers: share(now.workersMs - before.workersMs, ms),
    };
  };
}
