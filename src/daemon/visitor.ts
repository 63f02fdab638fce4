import { statSync } from "node:fs";
import { crewOf, isWithin } from "../core/ids.ts";
import { journalFile } from "../journal/format.ts";
import type { Question } from "../orchestrator/calls/gate.ts";
import type { HostEvent } from "../orchestrator/events.ts";
import type { Hold, Orchestrator } from "../orchestrator/orchestrator.ts";
import type { Resident } from "../orchestrator/resident.ts";
import { notRunning } from "../orchestrator/session.ts";
import type { CustomTool } from "../tools/custom-tool.ts";

/** Where things stood on attaching. Every later event reaches the client. */
export interface Attached {
  id: string;
  project: string;
  isBusy: boolean;
  /** The journal up to here holds all earlier records. */
  journalBytes: number;
  questions: (Question & { agent: string })[];
}

/** One connected client, as its host sees it. Its leaving ends no work. */
export class Visitor {
  private readonly attachments = new Map<string, () => Promise<void>>();
  private hasLeft = false;

  constructor(
    readonly host: Orchestrator,
    /** Ends the host, where a client may ask for that. */
    readonly stopHost: (() => void) | undefined,
    private readonly deliver: (event: HostEvent) => void,
    /** For the sessions and batches that it opens. Only a client in the host's own process has any. */
    readonly tools: readonly CustomTool[] = [],
  ) {}

  resident(id: string): Resident {
    const resident = this.host.find(id);
    if (!resident) throw notRunning(id);
    return resident;
  }

  /** Takes over the hold, and passes on the events of `id` and all below it. */
  attach(id: string, { resident, release }: Hold, canAnswer: boolean): Attached {
    const { crew } = resident;
    const listener = (event: HostEvent): void => {
      if (isWithin(event.agent, id)) this.deliver(event);
    };
    void this.detach(id);
    crew.events.on("event", listener);
    if (canAnswer) crew.answerers.add(this);
    this.attachments.set(id, () => {
      crew.events.off("event", listener);
      crew.answerers.delete(this);
      return release();
    });
    if (this.hasLeft) void this.detach(id);
    // The write happens at once, so no record falls between the file and the events.
    crew.journal.flush();
    const journalBytes = statSync(journalFile(this.host.home, crewOf(id)), { throwIfNoEntry: false })?.size ?? 0;
    return {
      id,
      project: crew.project,
      isBusy: resident.isBusy,
      journalBytes,
      questions: this.host.inbox.questionsOf(id),
    };
  }

  /** Takes over the hold, with no events: for a client that asks for what it shows. */
  keep(id: string, { release }: Hold): void {
    void this.detach(id);
    this.attachments.set(id, release);
    if (this.hasLeft) void this.detach(id);
  }

  async detach(id: string): Promise<void> {
    const undo = this.attachments.get(id);
    this.attachments.delete(id);
    await undo?.();
  }

  async leave(): Promise<void> {
    this.hasLeft = true;
    await Promise.all([...this.attachments.keys()].map((id) => this.detach(id)));
  }
}
