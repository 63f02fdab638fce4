import type { Question } from "../../orchestrator/calls/gate.ts";
import type { HostEvent } from "../../orchestrator/events.ts";
import { shownLine } from "./layout.ts";
import type { Work } from "./work.ts";

export type Asked = Question & { agent: string };

/** The questions that wait, oldest first. Equal ones are put, and answered, as one. */
export class Questions {
  private readonly waiting = new Map<string, Asked>();
  private currentGroup?: string;

  constructor(waiting: readonly Asked[]) {
    for (const question of waiting) this.waiting.set(question.id, question);
  }

  /** The group to put to the user. It stays until all of it is answered or withdrawn. */
  get current(): Asked[] {
    const all = [...this.waiting.values()];
    if (!all.some(({ group }) => group === this.currentGroup)) this.currentGroup = all[0]?.group;
    return all.filter(({ group }) => group === this.currentGroup);
  }

  take(event: HostEvent): void {
    if (event.type === "approval.requested") this.waiting.set(event.id, event);
    else if (event.type === "approval.answered") this.waiting.delete(event.id);
    else if (event.type === "turn.ended" || event.type === "tool.ended") {
      // An agent asks one question at a time, so it has gone on without the answer.
      for (const { id, agent } of this.waiting.values()) if (agent === event.agent) this.waiting.delete(id);
    }
  }

  /** Who asks the current question, and how many others wait. */
  describe({ agents }: Work): string {
    const { current } = this;
    const label = shownLine(agents.get(current[0]?.agent ?? "")?.label ?? "", 30);
    const others = new Set([...this.waiting.values()].map(({ group }) => group)).size - 1;
    const parts = [current.length > 1 ? `${current.length} agents ask` : label, others > 0 && `${others} more waiting`];
    return parts.map((part) => (part ? ` · ${part}` : "")).join("");
  }
}
