// One batch that a page has open: its journal for what has happened, and its host, if it has one, for the present.
import { diffOfTask } from "../batch/git/branches.ts";
import { type GitHost, Repository } from "../batch/git/repository.ts";
import { connectToOwner } from "../client/connect.ts";
import { Fault } from "../core/fault.ts";
import { isWithin } from "../core/ids.ts";
import { clipMiddle, printable } from "../core/text.ts";
import type { Connection } from "../daemon/connection.ts";
import type { Answer } from "../journal/records.ts";
import type { QuestionGroup } from "../orchestrator/calls/inbox.ts";
import { isWait, type Kind, kindOf, labelOf } from "../stats/kinds.ts";
import type { Cursor, Diff, Doing, TranscriptPage, Update } from "./api.ts";
import { BatchView } from "./batch-view.ts";
import { readTranscript } from "./transcript.ts";

const MAX_PATCH_CHARS = 400_000;

type Present = Pick<Update, "doing" | "questions"> & { hosted?: "running" | "paused" };

const wordsFor = (kind: Kind, detail: string): string =>
  kind === "model"
    ? "thinking"
    : isWait(kind) || kind === "compaction" || kind === "delegation"
      ? labelOf(kind)
      : detail;

export class WatchedBatch {
  readonly view: BatchView;
  private host?: Promise<Connection | undefined>;

  constructor(
    private readonly home: string,
    id: string,
    epoch: string,
  ) {
    this.view = new BatchView(home, id, epoch);
  }

  async update(cursor: Cursor): Promise<Update> {
    const { view } = this;
    // The host is asked first, so that a run that ends in between is seen to have ended, not to have lost its host.
    const { hosted, ...present } = (await this.askHost((host) => this.present(host))) ?? { doing: {}, questions: [] };
    await view.catchUp();
    const from = cursor.epoch === view.epoch ? cursor : { version: 0, lanes: 0, spans: 0 };
    return { ...view.since(from, hosted), ...present };
  }

  async transcript(agent: string, from: number): Promise<TranscriptPage> {
    await this.view.catchUp();
    return readTranscript(this.view.file, this.view.places.get(agent) ?? [], from);
  }

  async diff(agent: string, git: GitHost): Promise<Diff> {
    await this.view.catchUp();
    const entry = [...this.view.ledger.entries.values()].find(({ started }) => started.agentId === agent);
    const { started, branch, base, commit } = entry ?? {};
    if (!started?.checkout || !branch || !base || !commit) return { patch: "" };
    const repository = await Repository.open(started.checkout, git);
    const patch = await diffOfTask(repository, { base, branch, commit });
    return { branch, patch: printable(clipMiddle(patch, MAX_PATCH_CHARS)) };
  }

  /** Equal questions of other batches and sessions, which the page does not show, are left waiting. */
  async answer(groupId: string, answer: Answer): Promise<number> {
    const host = await this.host;
    const group = host && (await this.questions(host)).find(({ id }) => id === groupId);
    if (!group) throw new Fault("not_found", "That question is no longer waiting.", { remedy: "" });
    for (const { id } of group.askers) await host.call("approvals.answer", { id, answer });
    return group.askers.length;
  }

  async close(): Promise<void> {
    const { host } = this;
    this.host = undefined;
    await (await host?.catch(() => {}))?.close();
  }

  /** Nothing when no host runs the batch. The next call then looks for one again. */
  private async askHost<T>(ask: (host: Connection) => Promise<T | undefined>): Promise<T | undefined> {
    this.host ??= connectToOwner(this.home, this.view.id);
    let answer: T | undefined;
    try {
      const host = await this.host;
      answer = host && (await ask(host).catch(() => undefined));
    } finally {
      if (answer === undefined) await this.close();
    }
    return answer;
  }

  private async questions(host: Connection): Promise<QuestionGroup[]> {
    return (await host.call("approvals.list", {}))
      .map((group) => ({ ...group, askers: group.askers.filter(({ agent }) => isWithin(agent, this.view.id)) }))
      .filter(({ askers }) => askers.length > 0);
  }

  private async present(host: Connection): Promise<Present | undefined> {
    const { id } = this.view;
    const [progress, activities, groups] = await Promise.all([
      host.call("batch.progress", { id }),
      host.call("batch.activities", { id }),
      this.questions(host),
    ]);
    if (!progress) return undefined;
    const doing: Record<string, Doing> = {};
    for (const [agent, activity] of Object.entries(activities ?? {})) {
      const kind = activity && kindOf(activity);
      if (kind)
        doing[agent] = {
          kind,
          since: activity.since,
          waits: activity.waits,
          text: printable(wordsFor(kind, activity.detail)),
        };
    }
    const questions = groups.map(({ id, tool, preview, reason, rules, askers }) => ({
      id,
      tool: printable(tool),
      preview: printable(preview).trimEnd(),
      reason: printable(reason),
      rules: rules.map(printable),
      tasks: askers.map(({ agent, label }) => this.view.taskOf(agent) ?? printable(label)),
    }));
    return { hosted: progress.isPaused ? "paused" : "running", doing, questions };
  }
}
