import type { AnswerSchema } from "../core/answer-schema.ts";
import { addUsage } from "../core/usage.ts";
import type { TurnResult } from "../orchestrator/events.ts";
import type { SessionClient } from "./session-client.ts";

const ATTEMPTS = 3;

/** Prompts, or with no prompt resumes, until the answer fits the schema. The result covers all those turns. */
export async function answerToSchema(
  session: SessionClient,
  prompt: string | undefined,
  schema: AnswerSchema,
): Promise<TurnResult> {
  let result = await (prompt === undefined ? session.resume() : session.prompt(`${prompt}\n\n${schema.instruction}`));
  for (let attempt = 1; result.status === "done"; attempt++) {
    const read = schema.check(result.answer);
    if ("value" in read) return { ...result, answer: JSON.stringify(read.value) };
    if (attempt === ATTEMPTS) {
      return { ...result, status: "failed", answer: "", error: read.problem, errorCode: "model_rejected" };
    }
    const next = await session.prompt(read.feedback);
    result = { ...next, usage: addUsage(result.usage, next.usage), denials: [...result.denials, ...next.denials] };
  }
  return result;
}
