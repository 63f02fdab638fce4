import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Between SIGTERM and SIGKILL on a cancel: enough for git to drop its lock files, too short for a person to notice. */
export const CANCEL_GRACE_MS = 60;
const POLL_MS = 5;
/** A process stuck in the kernel outlasts even SIGKILL, and nobody should wait for it. */
const KILL_WAIT_MS = 500;

interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  session: number;
}

function readProcessTable(): ProcessRow[] {
  return readdirSync("/proc").flatMap((name) => {
    const pid = Number(name);
    if (!pid) return [];
    try {
      const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
      const [state, parent, group, session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 4);
      return state === "Z" ? [] : { pid, parent: Number(parent), group: Number(group), session: Number(session) };
    } catch {
      return []; // It ended meanwhile.
    }
  });
}

let nextTable: Promise<ProcessRow[]> | undefined;

/** Reading the table takes milliseconds, so all who ask at about the same time share one reading. */
function processTable(): Promise<ProcessRow[]> {
  nextTable ??= sleep(POLL_MS).then(() => {
    nextTable = undefined;
    return readProcessTable();
  });
  return nextTable;
}

function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

/**
 * The processes of a command that was started in a session of its own. Its process group is not enough: `timeout` and
 * `set -m` move to new groups, and test runners start children in new sessions. Only Linux lets us follow those.
 */
export class ProcessFamily {
  private readonly leader: number;
  private readonly sessions: Set<number>;
  /** From then on, a process with the leader's pid is a stranger's. */
  hasLeaderExited = false;

  constructor(leader: number) {
    this.leader = leader;
    this.sessions = new Set([leader]);
  }

  async liveGroups(): Promise<number[]> {
    if (process.platform !== "linux") {
      await sleep(POLL_MS);
      return signalGroup(this.leader, 0) ? [this.leader] : [];
    }
    const table = await processTable();
    if (this.hasLeaderExited && table.some(({ pid }) => pid === this.leader)) this.sessions.delete(this.leader);
    for (;;) {
      const members = table.filter(({ session }) => this.sessions.has(session));
      const pids = new Set(members.map(({ pid }) => pid));
      const strays = table.filter(({ pid, parent }) => pids.has(parent) && !pids.has(pid));
      // An empty session's number can be given out again, so it is forgotten.
      this.sessions.clear();
      for (const { session } of [...members, ...strays]) this.sessions.add(session);
      if (strays.length === 0) return [...new Set(members.map(({ group }) => group))];
    }
  }

  /** Asks with SIGTERM, insists with SIGKILL after `graceMs`, and resolves when none is left. */
  async end(graceMs: number): Promise<void> {
    let groups = await this.liveGroups();
    for (const group of groups) signalGroup(group, "SIGTERM");
    const killAt = performance.now() + graceMs;
    let giveUpAt = Number.POSITIVE_INFINITY;
    while (groups.length > 0 && performance.now() < giveUpAt) {
      groups = await this.liveGroups();
      if (performance.now() < killAt) continue;
      for (const group of groups) signalGroup(group, "SIGKILL");
      giveUpAt = Math.min(giveUpAt, performance.now() + KILL_WAIT_MS);
    }
  }
}
