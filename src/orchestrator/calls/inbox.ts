import { Fault } from "../../core/fault.ts";
import { isWithin } from "../../core/ids.ts";
import { abortable, deferred } from "../../core/waiting.ts";
import type { Answer } from "../../journal/records.ts";
import type { Access } from "../../permissions/access.ts";
import type { Agent } from "../agent.ts";
import type { Crew } from "../crew.ts";
import type { Question } from "./gate.ts";

interface Waiting {
  agent: Agent;
  question: Question;
  access: Access;
  wake(): void;
}

/** Equal questions, to be answered once by `id`, or one by one by the ids of `askers`. */
export interface QuestionGroup extends Omit<Question, "group" | "callId"> {
  project: string;
  count: number;
  askers: { id: string; agent: string; label: string }[];
}

/** Every question that waits for a person on this host, from sessions, subagents and batch tasks alike. */
export class Inbox {
  private readonly waiting = new Map<string, Waiting>();

  /** `crews` lists those that a saved rule may apply to. */
  constructor(private readonly crews: () => Iterable<Crew>) {}

  /** Resolves once the answer is recorded. */
  async ask(agent: Agent, question: Question, access: Access, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    // The last person left since the call was judged: it is judged again, and denied.
    if (agent.crew.answerers.size === 0) return;
    const answered = deferred();
    this.waiting.set(question.id, { agent, question, access, wake: answered.resolve });
    try {
      agent.record({ type: "approval.requested", ...question });
      await abortable(answered.promise, signal);
    } finally {
      this.waiting.delete(question.id);
    }
  }

  /** Those of an agent and all below it. */
  questionsOf(id: string): (Question & { agent: string })[] {
    const within = [...this.waiting.values()].filter(({ agent }) => isWithin(agent.id, id));
    return within.map(({ agent, question }) => ({ agent: agent.id, ...question }));
  }

  groups(): QuestionGroup[] {
    const groups = new Map<string, QuestionGroup>();
    for (const { agent, question } of this.waiting.values()) {
      const { group: id, callId: _, ...shown } = question;
      const group = groups.get(id) ?? { ...shown, id, project: agent.crew.project, count: 0, askers: [] };
      group.count = group.askers.push({ id: question.id, agent: agent.id, label: agent.state.started.label });
      groups.set(id, group);
    }
    return [...groups.values()];
  }

  /** Answers one question, or a group of them. Returns how many that was. */
  async answer(id: string, answer: Answer): Promise<number> {
    const matching = (): Waiting[] =>
      [...this.waiting.values()].filter(({ question: q }) => q.id === id || q.group === id);
    const [first] = matching();
    if (first && answer.decision === "always") await this.saveRules(first);
    const answered = matching();
    for (const waiting of answered) this.settle(waiting, answer);
    if (first && answer.decision === "always") await this.releaseAllowed();
    return answered.length;
  }

  /** Nobody can answer for this crew any more, so its calls go back to the gate to be denied. */
  dismiss(crew: Crew): void {
    for (const { agent, wake } of this.waiting.values()) if (agent.crew === crew) wake();
  }

  private settle({ agent, question: { id, callId }, wake }: Waiting, answer: Answer): void {
    if (!this.waiting.delete(id)) return;
    agent.record({ type: "approval.answered", id, callId, answer });
    wake();
  }

  private async saveRules({ agent: { crew }, question }: Waiting): Promise<void> {
    if (question.rules.length === 0) {
      throw new Fault("bad_usage", `No rule can allow this. ${question.reason}`, {
        remedy: "Approve it once instead.",
      });
    }
    const { saveAllowRules } = await import("../../settings/saved-rules.ts");
    await saveAllowRules(crew.services.home, crew.project, question.rules);
    for (const other of this.crews()) {
      try {
        if (other.project === crew.project) other.setups.reload();
      } catch (error) {
        // Another client's broken file is no reason to refuse this answer: its own next turn names it.
        if (other === crew) throw error;
      }
    }
  }

  private async releaseAllowed(): Promise<void> {
    for (const waiting of [...this.waiting.values()]) {
      // No rule answers it, as when a hook asked.
      if (waiting.question.rules.length === 0) continue;
      const { decision } = await waiting.agent.policy.judge(waiting.question.tool, waiting.access);
      if (decision === "allow") this.settle(waiting, { decision: "always" });
    }
  }
}
