import { describeFault, faultData } from "../core/fault.ts";
import type { Command, CommandResult } from "../launcher/command.ts";
import type { Launcher, RunningCommand } from "../launcher/launcher.ts";
import { refusal } from "./refusal.ts";

const MAX_JOBS = 32;

export interface JobReport {
  /** What it has printed since the last report. */
  output: string;
  /** Once it has exited. */
  result?: CommandResult;
}

interface Job {
  command: string;
  process: RunningCommand;
  /** Never rejects. */
  ended: Promise<void>;
  outcome?: CommandResult | Error;
}

/** One agent's background commands. They end with the rest of its processes, in `Launcher.endOwnedBy`. */
export class Jobs {
  private readonly launcher: Launcher;
  private readonly owner: string;
  private readonly jobs = new Map<string, Job>();
  private lastNumber = 0;

  constructor(launcher: Launcher, owner: string) {
    this.launcher = launcher;
    this.owner = owner;
  }

  running(): { id: string; command: string }[] {
    return [...this.jobs].filter(([, job]) => !job.outcome).map(([id, { command }]) => ({ id, command }));
  }

  /** `text` is the command as the model wrote it. Returns the job's id. */
  start(text: string, command: Command): string {
    if (this.jobs.size === MAX_JOBS) this.forgetOldestEnded();
    const process = this.launcher.start({ ...command, owner: this.owner });
    const settle = (outcome: CommandResult | Error): void => {
      job.outcome = outcome;
    };
    const job: Job = { command: text, process, ended: process.result.then(settle, settle) };
    const id = `job-${++this.lastNumber}`;
    this.jobs.set(id, job);
    return id;
  }

  /** Resolves when the job has exited. */
  ended(id: string): Promise<void> {
    return this.find(id).ended;
  }

  async report(id: string): Promise<JobReport> {
    const job = this.find(id);
    const output = await job.process.takeOutput();
    const { outcome } = job;
    if (outcome instanceof Error) throw refusal(`${id}: ${describeFault(faultData(outcome))}`, "");
    if (!outcome) return { output };
    job.outcome = { ...outcome, stdout: "", stderr: "" };
    return { output: output + outcome.stdout + outcome.stderr, result: outcome };
  }

  async stop(id: string): Promise<void> {
    const job = this.find(id);
    await job.process.end();
    await job.ended;
  }

  private find(id: string): Job {
    const job = this.jobs.get(id);
    if (job) return job;
    const ids = this.running().map((running) => running.id);
    throw refusal(`You have no job ${id}; jobs do not survive a restart.`, `Running now: ${ids.join(", ") || "none"}.`);
  }

  private forgetOldestEnded(): void {
    const [id] = [...this.jobs].find(([, job]) => job.outcome) ?? [];
    if (!id) throw refusal(`You already have ${MAX_JOBS} jobs running.`, "Stop one with KillShell.");
    this.jobs.delete(id);
  }
}
