// One job on a worker: a crew of its own around the same TaskRun that a local batch uses.
import { rm } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import type { Worktree } from "../../batch/git/worktree.ts";
import { type Entry, Ledger, type Progress } from "../../batch/ledger.ts";
import { describe } from "../../batch/progress.ts";
import { bareResult } from "../../batch/result.ts";
import { endingFor, type TaskEnd, TaskRun } from "../../batch/task-run.ts";
import { Workshop } from "../../batch/workshop.ts";
import { compileAnswerSchema } from "../../core/answer-schema.ts";
import { Fault, type FaultData } from "../../core/fault.ts";
import { randomId } from "../../core/ids.ts";
import { destinationOf, isInside } from "../../core/paths.ts";
import { deferred } from "../../core/waiting.ts";
import { journalFile } from "../../journal/format.ts";
import { Crew } from "../../orchestrator/crew.ts";
import type { HostEvent } from "../../orchestrator/events.ts";
import type { Board } from "../board.ts";
import { lineOf, travels } from "../lines.ts";
import { type Ending, type Job, LIMITS, type Orders, type Rules, tooLarge } from "../messages.ts";
import { pack, unpack } from "../packs.ts";
import { narrowed } from "../rights.ts";
import { SharedBudget } from "../shared-budget.ts";
import { keepClone } from "./clones.ts";
import { replay, tellOfMove } from "./going-on.ts";
import type { Outbox } from "./outbox.ts";
import type { Post } from "./post.ts";

const NO_ORDERS: Orders = { isPaused: false, messages: [] };

export type Outcome = Ending & { pack?: Buffer };

export function outcomeOf(taskId: string, error: unknown): Outcome {
  const { status, error: text, cause, fault } = endingFor(error);
  return { result: bareResult(taskId, status, text), cause, fault };
}

export class Assignment {
  private readonly ledger = new Ledger();
  private crew?: Crew;
  private run?: TaskRun;
  private stoppedBy?: FaultData;
  private orders: [own: Orders, batch: Orders] = [NO_ORDERS, NO_ORDERS];
  private steered = 0;

  constructor(
    private readonly post: Post,
    private readonly board: Board,
    private readonly jobId: string,
    private readonly job: Job,
    private readonly rules: Rules,
    private readonly outbox: Outbox,
  ) {}

  stop(reason: FaultData): void {
    this.stoppedBy ??= reason;
    this.run?.stop(reason);
  }

  follow(own: Orders, batch: Orders): void {
    const { crew, run, ledger } = this;
    this.orders = [own, batch];
    if (!crew || !run) return;
    for (const text of batch.messages.slice(ledger.corrections.length))
      crew.record(crew.id, { type: "batch.steered", text });
    run.catchUp();
    // A submitter that has come back starts its list anew.
    this.steered = Math.min(this.steered, own.messages.length);
    while (this.steered < own.messages.length && run.steer(own.messages[this.steered] ?? "")) this.steered++;
    const pause = crew.pauses.get(crew.id);
    if (own.isPaused || batch.isPaused) crew.pauses.set(crew.id, pause ?? deferred());
    else if (crew.pauses.delete(crew.id)) pause?.resolve();
  }

  async carryOut(): Promise<Outcome> {
    const { post, board, job } = this;
    const { task } = job;
    if ((task.setup ?? task.verify) !== undefined && !post.runsCommands) {
      throw new Fault("queue_failed", "The worker has no sandbox in which to run the task's setup or check.", {
        remedy: "Install bubblewrap there, or start it with --mode bypass if its machine is disposable.",
      });
    }
    const checkout = await post.clones.open(job.code, board).catch((error) => outcomeOf(task.id, error));
    if ("result" in checkout) return { ...checkout, lacksCode: true };
    const id = post.prefix + randomId();
    try {
      return await this.work(await this.openCrew(id, checkout.path), checkout.path);
    } finally {
      this.run = undefined;
      await this.crew?.close();
      await rm(journalFile(post.services.home, id), { force: true });
      checkout.release();
    }
  }

  private async openCrew(id: string, checkout: string): Promise<Crew> {
    const { post, board, job, outbox, ledger } = this;
    const { flags, ignored } = narrowed(post.loaded, post.mode, this.rules.settings);
    // A link that was committed could lead anywhere on this machine.
    if ([job.project, job.task.cwd].some((folder) => !isInside(checkout, destinationOf(join(checkout, folder))))) {
      throw new Fault("queue_failed", "The task's folder is a link that leaves its repository.", { remedy: "" });
    }
    const project = destinationOf(join(checkout, job.project));
    this.crew = await Crew.open(post.services, {
      id,
      isInteractive: false,
      context: { ...post.loaded.context, project, flags },
      makeBudget: (limits) => new SharedBudget(limits, board, post.id),
    });
    this.crew.events.on("event", (event) => "at" in event && ledger.apply(event));
    for (const text of this.crew.setup.notices) outbox.notice(`On a worker: ${text}`);
    if (ignored.length > 0) outbox.notice(`A worker kept its own, narrower ${ignored.join(", ")}.`);
    return this.crew;
  }

  private async work(crew: Crew, checkout: string): Promise<Outcome> {
    const { post, job, ledger, outbox } = this;
    const { attempts, retryModel, schema: json } = this.rules;
    const task = { ...job.task, cwd: join(checkout, job.task.cwd) };
    const schema = json === undefined ? undefined : await compileAnswerSchema(json);
    const workshop = new Workshop(crew, crew.id, [], post.mode !== "bypass");
    const agentId = `${crew.id}.1`;
    const worktree = await workshop.worktree(checkout, agentId);
    const given = job.unfinished ? [job.unfinished.commit] : job.commits;
    const bytes = given.length > 0 && (await this.board.pack(`to:${this.jobId}`));
    if (bytes) await unpack(worktree.repository, post.services.home, bytes, "work");

    const { id, cwd, verify, setup } = task;
    crew.record(crew.id, {
      type: "task.started",
      id,
      fingerprint: "",
      round: 1,
      agentId,
      cwd,
      checkout,
      verify,
      setup,
    });
    const entry = ledger.entries.get(id) as Entry;
    const progress = entry.progress as Progress;
    const root = worktree.folderFor(cwd);
    if (this.stoppedBy) throw Fault.from(this.stoppedBy);
    if (job.unfinished) replay(crew, job.unfinished.lines, entry.started, root);
    crew.events.on("event", (event) => this.forward(event, agentId));
    if (job.unfinished) tellOfMove(crew, agentId, root);
    const run = new TaskRun({ crew, ledger, workshop, attempts, retryModel, schema }, task, entry, progress);
    this.run = run;
    outbox.doing = () => describe(run);
    this.follow(...this.orders);
    const end = await run.run({ commits: async () => given, answers: () => job.answers });
    this.run = undefined;
    return this.packUp(end, entry, progress, worktree, [job.code.head, ...given]);
  }

  /** Adds the task's commit to its end, with all of it that the submitter does not have in `known`. */
  private async packUp(
    end: TaskEnd,
    entry: Entry,
    progress: Progress,
    worktree: Worktree,
    known: string[],
  ): Promise<Outcome> {
    const { repository } = worktree;
    const { status, keptWorktree, branch } = end.result;
    const { base } = entry;
    const commit = status === "stopped" && base ? await saveUnfinished(worktree, progress) : entry.commit;
    if (keptWorktree) keepClone(repository.checkout);
    else await worktree.remove();
    if (!commit || !base || known.includes(commit)) return { ...end, commit: commit ?? this.job.unfinished?.commit };
    const wanted = { commits: [commit, base], known, maxBytes: LIMITS.work };
    const packed = await pack(repository, this.post.services.home, wanted);
    if (!packed) {
      keepClone(repository.checkout);
      const place = `${branch ?? commit} in ${hostname()}:${repository.checkout}`;
      throw tooLarge("Its work", LIMITS.work, `Have git ignore what it builds. The worker has kept it as ${place}.`);
    }
    if (branch) await repository.attempt(["update-ref", "-d", `refs/heads/${branch}`]);
    return { ...end, commit, pack: packed };
  }

  private forward(event: HostEvent, agentId: string): void {
    if (event.type === "notice") this.outbox.notice(event.text);
    else if (event.type === "agent.activity") this.outbox.sendSoon();
    else if ("at" in event) {
      const line = lineOf(event, agentId);
      if (travels(line)) this.outbox.add(line);
    }
  }
}

/** A local task's worktree waits for the next run. This one may go on elsewhere, so its files travel as a commit. */
async function saveUnfinished(worktree: Worktree, { isChecking, verdict }: Progress): Promise<string> {
  if (isChecking && !verdict) await worktree.leaveOutNewFiles();
  return (await worktree.commit("Unfinished work, moved to another machine\n", [])).commit;
}
