// The stdin client for programs: one JSON command a line.
import { createInterface } from "node:readline";
import * as z from "zod";
import type { SessionClient } from "../client/session-client.ts";
import { describeFault, Fault, faultData } from "../core/fault.ts";
import type { Answer } from "../journal/records.ts";
import { INTERRUPTED_STATUS } from "./exit-status.ts";
import { printFailedResult, printJson } from "./output.ts";

const text = z.string().regex(/\S/, "must not be empty");

const Input = z.discriminatedUnion("type", [
  z.object({ type: z.literal(["prompt", "steer"]), text }),
  z.object({ type: z.literal("interrupt") }),
  z.object({
    type: z.literal("approve"),
    id: z.string(),
    always: z.boolean().optional(),
    replies: z.array(z.string()).optional(),
  }),
  z.object({ type: z.literal("deny"), id: z.string(), reason: z.string().optional() }),
  z.object({ type: z.literal("compact"), focus: z.string().default("") }),
]);

function parseInput(line: string): z.infer<typeof Input> {
  try {
    return Input.parse(JSON.parse(line));
  } catch (cause) {
    const [issue] = cause instanceof z.ZodError ? cause.issues : [];
    const problem = issue ? [...issue.path, issue.message].join(": ") : "it is not JSON";
    throw new Fault("bad_input", `A line of input was skipped: ${problem}.`, {
      remedy: 'Send one object a line, such as {"type":"prompt","text":"…"}.',
    });
  }
}

/** Resolves with the exit status once stdin has ended and all that it asked for is done. */
export async function runJsonClient(session: SessionClient): Promise<number> {
  const underWay = new Set<Promise<unknown>>();
  let [hasFailed, wasCancelled, hasInterrupted] = [false, false, false];
  session.connection.events.on("event", (event) => {
    if (event.type !== "result") return;
    hasFailed ||= event.status === "failed" || event.status === "stopped";
    wasCancelled = event.status === "interrupted" && !hasInterrupted;
  });

  function track(work: Promise<unknown>, isTurn: boolean): void {
    const tracked = work
      .catch((error) => {
        hasFailed = true;
        if (isTurn) printFailedResult(session.id, error);
        else printJson({ type: "error", error: describeFault(faultData(error)) });
      })
      .finally(() => underWay.delete(tracked));
    underWay.add(tracked);
  }

  if (session.opened.isBusy) track(session.idle(), true);
  else if (session.opened.isUnfinished) track(session.resume(), true);
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY })) {
    if (!line.trim()) continue;
    try {
      const input = parseInput(line.trim());
      hasInterrupted ||= input.type === "interrupt";
      track(carryOut(input, session), input.type === "prompt" || input.type === "compact");
    } catch (error) {
      track(Promise.reject(error), false);
    }
  }
  // Steering that came too late for its turn has become a turn of its own, which only `idle` waits for.
  await Promise.all([session.stopAnswering(), session.idle()]).finally(() => Promise.all(underWay));
  return wasCancelled ? INTERRUPTED_STATUS : Number(hasFailed);
}

async function carryOut(input: z.infer<typeof Input>, session: SessionClient): Promise<unknown> {
  switch (input.type) {
    case "prompt":
      return session.prompt(input.text);
    case "compact":
      return session.submit({ kind: "compact", focus: input.focus });
    case "steer":
      return session.steer(input.text);
    case "interrupt":
      return session.interrupt();
    case "approve":
      return answer(input.id, { decision: input.always ? "always" : "once", replies: input.replies }, session);
    case "deny":
      return answer(input.id, { decision: "no", reason: input.reason }, session);
  }
}

async function answer(id: string, given: Answer, session: SessionClient): Promise<void> {
  if (!(await session.answer(id, given))) printJson({ type: "notice", text: `No question ${id} is waiting.` });
}
