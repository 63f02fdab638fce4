import { createInterface, type Interface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { type Asked, Questions } from "../client/questions.ts";
import { describeFault, faultData } from "../core/fault.ts";
import type { Connection } from "../daemon/connection.ts";
import type { Answer } from "../journal/records.ts";
import { askedIn, describeQuestion, type UserQuestion } from "../tools/ask-user-question.ts";
import { report } from "./output.ts";

/** Lines that the terminal had buffered arrive at once, and were typed before the question could be read. */
const TYPED_AHEAD_MS = 250;
const STEP_MS = 25;

/** In steps, with stdin read between them: a stall of the process, however long, uses up only one. */
async function typedAheadRead(): Promise<void> {
  for (let waited = 0; waited < TYPED_AHEAD_MS; waited += STEP_MS) await sleep(STEP_MS);
}

/**
 * Asks a connection's questions on a plain terminal, one group at a time. Returns a function that stops it.
 * `onOtherLine` gets the lines that answer no question.
 */
export function askAtTerminal(
  connection: Connection,
  waiting: readonly Asked[],
  onOtherLine?: (line: string) => void,
): () => void {
  const questions = new Questions(waiting);
  let shown: { question: Asked; isOpen: boolean; replies: string[] } | undefined;
  const listen = (): Interface => createInterface({ input: process.stdin, terminal: false }).on("line", answerWith);
  let lines = onOtherLine && listen();

  function showNext(): void {
    if (shown && questions.current.includes(shown.question)) return;
    const [question] = questions.current;
    shown = question && { question, isOpen: false, replies: [] };
    if (!question || !shown) return;
    const opening = shown;
    void typedAheadRead().then(() => {
      opening.isOpen = true;
    });
    lines ??= listen();
    const [asked] = askedIn(question);
    report(
      asked
        ? promptFor(asked)
        : `\n${question.tool} needs your approval. ${question.reason}\n${question.preview}\n${choices(question)}`,
    );
  }

  function answerWith(line: string): void {
    if (!shown?.isOpen) {
      onOtherLine?.(line);
      return;
    }
    const { question, replies } = shown;
    const asked = askedIn(question);
    if (asked.length > 0 && line.trim()) replies.push(line);
    const next = asked[replies.length];
    const answer: Answer | undefined = asked.length > 0 ? { decision: "once", replies } : parseAnswer(line);
    if (next) report(promptFor(next));
    else if (!answer) report(choices(question));
    else {
      const sent = connection.call("approvals.answer", { id: shown.question.group, answer });
      sent.catch((error) => report(describeFault(faultData(error))));
    }
  }

  connection.events.on("event", (event) => {
    // The answers to a group come together, and must all be in before the next question is picked.
    if (questions.take(event)) setImmediate(showNext);
  });
  showNext();
  return () => lines?.close();
}

const promptFor = (asked: UserQuestion): string =>
  `\n${describeQuestion(asked)}\nType ${asked.options?.length ? "a number or " : ""}your answer, then Enter.`;

const choices = ({ rules }: Asked): string =>
  `Type y (yes), ${rules.length > 0 ? `a (always: ${rules.join(", ")}), ` : ""}or n and a reason for the model, then Enter.`;

function parseAnswer(line: string): Answer | undefined {
  const text = line.trim();
  if (/^y(es)?$/i.test(text)) return { decision: "once" };
  if (/^a(lways)?$/i.test(text)) return { decision: "always" };
  const refusal = /^no?(?:[\s,:]+(.*))?$/i.exec(text);
  return refusal ? { decision: "no", reason: refusal[1] } : undefined;
}
