// The stdin client for programs: one JSON command a line.
import { createInterface } from "node:readline";
import * as z from "zod";
import type { SessionClient } from "../client/session-client.ts";
import { describeFault, Fault, faultData } from "../core/fault.ts";
import type { TurnResult } from "../orchestrator/events.ts";
import { printJson } from "./output.ts";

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
    const problem = cause instanceof z.ZodError ? z.prettifyError(cause) : "it is not JSON";
    throw new Fault("bad_input", `A line of input was skipped: ${problem}.`, {
      remedy: 'Send one object a line, such as {"type":"prompt","text":"…"}.',
    });
  }
}

/** Resolves with the exit status once stdin has ended and all that it asked for is done. */
export async function runJsonClient(session: SessionClient): Promise<number> {
  let status = 0;
  const underWay = new Set<Promise<unknown>>();
  function track(work: Promise<TurnResult | undefined>): void {
    const tracked = work
      .then((result) => {
        if (result?.status === "failed" || result?.status === "stopped") status = 1;
      })
      .catch((error) => {
        status = 1;
        printJson({ type: "error", error: describeFault(faultData(error)) });
      })
      .finally(() => underWay.delete(tracked));
    underWay.add(tracked);
  }

  if (session.opened.isUnfinished) track(session.resume());
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY })) {
    if (line.trim()) track(carryOut(line.trim(), session));
  }
  await session.stopAnswering();
  await Promise.all(underWay);
  // Steering that came too late for its turn has become a turn of its own.
  await session.idle();
  return status;
}

async function carryOut(line: string, session: SessionClient): Promise<TurnResult | undefined> {
  const input = parseInput(line);
  switch (input.type) {
    case "prompt":
      return session.prompt(input.text);
    case "compact":
      return session.submit({ kind: "compact", focus: input.focus });
    case "steer":
      await session.steer(input.text);
      return;
    case "interrupt":
      await session.interrupt();
      return;
    case "approve":
    case "deny": {
      const reason = input.type === "deny" ? input.reason : undefined;
      const decision = input.type === "deny" ? "no" : input.always ? "always" : "once";
      const replies = input.type === "approve" ? input.replies : undefined;
      if (await session.answer(input.id, { decision, reason, replies })) return;
      printJson({ type: "notice", text: `No question ${input.id} is waiting.` });
    }
  }
}
