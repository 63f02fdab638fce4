// The stdin client for a pipe or a plain terminal: each line is one prompt.
import { createInterface } from "node:readline";
import type { SessionClient } from "../client/session-client.ts";
import { describeFault, faultData } from "../core/fault.ts";
import type { TurnResult } from "../orchestrator/events.ts";
import { INTERRUPTED_STATUS, statusForResult } from "./exit-status.ts";
import { report } from "./output.ts";
import { promptLines } from "./views/going-back.ts";

/** Resolves with the exit status once stdin has ended and every prompt is answered. */
export async function runLineClient(
  session: SessionClient,
  lines: AsyncIterable<string> = createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY }),
): Promise<number> {
  let status: number | undefined;
  let latest: TurnResult | undefined;
  session.connection.events.on("event", (event) => {
    if (event.type === "result") latest = event;
  });
  for await (const line of lines) {
    const text = line.trim();
    if (!text) continue;
    const [isRewind, number] = /^\/rewind(?:\s+(.*))?$/.exec(text) ?? [];
    status ??= 0;
    if (isRewind) {
      // The lines that follow were meant for the fork, so they must not run without it.
      if (await rewind(session, number)) continue;
      return 1;
    }
    const result = await session.prompt(text);
    if (result.status === "interrupted") return INTERRUPTED_STATUS;
    if (result.status !== "done") status = 1;
  }
  if (status !== undefined) return status;
  // A turn that was running is only followed: someone may have cancelled it since.
  if (session.opened.isBusy) await session.idle();
  else if (session.opened.isUnfinished && !latest) await session.resume();
  return latest ? statusForResult(latest) : 0;
}

/** False when there is no such prompt. */
async function rewind(session: SessionClient, number: string | undefined): Promise<boolean> {
  try {
    if (number) {
      await session.rewind(Number(number));
      report(`Now in ${session.id}, just before prompt ${number}. No file was changed.`);
    } else report(promptLines(await session.prompts()).join("\n") || "There is no prompt to go back to yet.");
    return true;
  } catch (error) {
    report(`runtime: ${describeFault(faultData(error))}`);
    return false;
  }
}
