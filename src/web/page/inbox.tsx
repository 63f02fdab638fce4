import { useEffect, useState } from "preact/hooks";
import type { Answer } from "../../journal/records.ts";
import type { Question } from "../api.ts";
import { request } from "./polling.ts";

const NAMED_TASKS = 5;
/** An answered question's place is taken by the next, which a second click must not answer unread. */
const SETTLE_MS = 700;

export function Inbox({ batchId, questions }: { batchId: string; questions: Question[] }) {
  if (questions.length === 0) return null;
  return (
    <section class="card inbox" aria-label="Approvals">
      {questions.map((question, at) => (
        <Asked key={question.id} batchId={batchId} question={question} place={at} />
      ))}
    </section>
  );
}

function Asked({ batchId, question, place }: { batchId: string; question: Question; place: number }) {
  const { id, tool, preview, reason, rules, tasks } = question;
  const [why, setWhy] = useState("");
  const [error, setError] = useState("");
  const [settledAt, setSettledAt] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setSettledAt(place), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [place]);
  const button = (label: string, answer: Answer, kind = "") => (
    <button
      type="button"
      class={kind}
      disabled={settledAt !== place}
      onClick={() => request(`/${batchId}/questions/${id}`, answer).catch(({ message }) => setError(message))}
    >
      {label}
    </button>
  );
  return (
    <article>
      <h2>
        {tasks.length === 1 ? "1 agent wants" : `${tasks.length} agents want`} {tool}{" "}
        <span class="quiet">
          {tasks.slice(0, NAMED_TASKS).join(", ")}
          {tasks.length > NAMED_TASKS && ", …"}
        </span>
      </h2>
      <pre>{preview}</pre>
      <p class="quiet">
        {reason} {rules.length > 0 && `“Always allow” saves ${rules.join(", ")} for this project.`}
      </p>
      <div class="answers">
        {button(tasks.length > 1 ? `Approve all ${tasks.length}` : "Approve", { decision: "once" }, "primary")}
        {rules.length > 0 && button("Always allow", { decision: "always" })}
        {button("Deny", { decision: "no", reason: why || undefined })}
        <input
          aria-label="Reason"
          placeholder="A reason for denying, for the model"
          onInput={({ currentTarget }) => setWhy(currentTarget.value)}
        />
        <span class="bad">{error}</span>
      </div>
    </article>
  );
}
