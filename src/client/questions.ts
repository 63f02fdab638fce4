import type { Connection } from "../daemon/connection.ts";
import type { Answer } from "../journal/records.ts";
import type { Question } from "../orchestrator/calls/gate.ts";
import type { HostEvent } from "../orchestrator/events.ts";

/** `signal` aborts when the question no longer waits. Resolving with nothing leaves it unanswered. */
export type Ask = (question: Question & { agent: string }, signal: AbortSignal) => Promise<Answer | undefined>;

/** An event listener that puts each question to `ask`, and hands the answer to the host. */
export function questionListener(
  connection: Connection,
  ask: Ask,
  onError: (error: unknown) => void,
): (event: HostEvent) => void {
  /** By agent, which has one question at a time. */
  const waiting = new Map<string, AbortController>();

  async function settle(question: Parameters<Ask>[0], signal: AbortSignal): Promise<void> {
    const answer = await ask(question, signal);
    if (!answer || signal.aborted) return;
    waiting.delete(question.agent);
    // Some calls can be allowed by no rule.
    const decision = answer.decision === "always" && question.rules.length === 0 ? "once" : answer.decision;
    await connection.call("approvals.answer", { id: question.id, answer: { ...answer, decision } });
  }

  return (event) => {
    if (event.type === "approval.requested") {
      const withdrawal = new AbortController();
      waiting.set(event.agent, withdrawal);
      settle(event, withdrawal.signal).catch((error) => withdrawal.signal.aborted || onError(error));
    } else if (event.type === "approval.answered" || event.type === "turn.ended") {
      waiting.get(event.agent)?.abort();
      waiting.delete(event.agent);
    }
  };
}
