// What a client can tell a session to do. Each order waits for those before it, and ends with a result.
import { faultData } from "../core/fault.ts";
import { undoneLines } from "../core/undone.ts";
import type { Outcome } from "../journal/records.ts";
import type { Agent } from "./agent.ts";

export type Order =
  { kind: "prompt"; text: string } | { kind: "resume" } | { kind: "compact"; focus: string } | { kind: "undo" };

/** The others leave the conversation's last turn as it is. */
export const isTurn = ({ kind }: Order): boolean => kind === "prompt" || kind === "resume";

/** Never rejects. */
export function carryOut(order: Order, agent: Agent): Promise<Outcome> {
  switch (order.kind) {
    case "prompt":
      return agent.turn(order.text);
    case "resume":
      return agent.resume();
    case "compact":
      return agent.compact(order.focus);
    case "undo":
      return undo(agent).catch((error) => ({ status: "failed", answer: "", error: faultData(error) }));
  }
}

async function undo({ crew, id }: Agent): Promise<Outcome> {
  const undone = await (await import("./undo.ts")).undoInSession(crew, id);
  crew.notify(undoneLines(undone).join("\n"));
  return { status: "done", answer: "" };
}
