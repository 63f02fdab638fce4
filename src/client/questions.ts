import type { Connection } from "../daemon/connection.ts";
import type { Answer } from "../journal/records.ts";
import type { Question } from "../orchestrator/calls/gate.ts";
import type { HostEvent } from "../orchestrator/events.ts";

export type Asked = Question & { agent: string };

/** An agent asks one question at a time. That no longer waits once it is answered, or the agent has gone on without. */
const ends = (event: HostEvent, { callId }: Asked): boolean =>
  event.type === "turn.ended" ||
  ((event.type === "approval.answered" || event.type === "tool.ended") && event.callId === callId);

/** The questions that wait, oldest first, for a person. Equal ones are put, and answered, as one. */
export class Questions {
  private readonly byAgent: Map<string, Asked>;
  private currentGroup?: string;

  constructor(waiting: readonly Asked[]) {
    this.byAgent = new Map(waiting.map((question) => [question.agent, question]));
  }

  /** The group to put now. It stays until all of it is answered or withdrawn. */
  get current(): Asked[] {
    const all = [...this.byAgent.values()];
    if (!all.some(({ group }) => group === this.currentGroup)) this.currentGroup = all[0]?.group;
    return all.filter(({ group }) => group === this.currentGroup);
  }

  get groupCount(): number {
    return new Set([...this.byAgent.values()].map(({ group }) => group)).size;
  }

  /** False when the event changes nothing. */
  take(event: HostEvent): boolean {
    if (event.type === "approval.requested") return Boolean(this.byAgent.set(event.agent, event));
    const question = this.byAgent.get(event.agent);
    return question !== undefined && ends(event, question) && this.byAgent.delete(event.agent);
  }
}

/** `signal` aborts when the question no longer waits. Resolving with nothing leaves it unanswered. */
export type Ask = (question: Asked, signal: AbortSignal) => Promise<Answer | undefined>;

/** An event listener that puts each question to `ask`, and hands the answer to the host. */
export function questionListener(
  connection: Connection,
  ask: Ask,
  onError: (error: unknown) => void,
): (event: HostEvent) => void {
  const waiting = new Map<string, { question: Asked; withdrawal: AbortController }>();

  async function settle(question: Asked, signal: AbortSignal): Promise<void> {
    const answer = await ask(question, signal);
    if (!answer || signal.aborted) return;
    waiting.delete(question.agent);
    // Some calls can be allowed by no rule.
    const decision = answer.decision === "always" && question.rules.length === 0 ? "once" : answer.decision;
    await connection.call("approvals.answer", { id: question.id, answer: { ...answer, decision } });
  }

  return (event) => {
    const earlier = waiting.get(event.agent);
    if (event.type === "approval.requested") {
      const withdrawal = new AbortController();
      waiting.set(event.agent, { question: event, withdrawal });
      settle(event, withdrawal.signal).catch((error) => withdrawal.signal.aborted || onError(error));
    } else if (earlier && ends(event, earlier.question)) {
      earlier.withdrawal.abort();
      waiting.delete(event.agent);
    }
  };
}
