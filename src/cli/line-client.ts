// The stdin client for a pipe or a plain terminal: each line is one prompt.
import { createInterface } from "node:readline";
import type { SessionClient } from "../client/session-client.ts";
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
    const result = await carryOut(text, session);
    status ??= 0;
    if (!result) continue;
    if (result.status === "interrupted") return INTERRUPTED_STATUS;
    if (result.status !== "done") status = 1;
  }
  if (status !== undefined) return status;
  // A turn that was running is only followed: someone may have cancelled it since.
  if (session.opened.isBusy) await session.idle();
  else if (session.opened.isUnfinished && !latest) await session.resume();
  return latest ? statusForResult(latest) : 0;
}

async function carryOut(line: string, session: SessionClient): Promise<TurnResult | undefined> {
  const [command, argument] = /^\/rewind(?:\s+(.*))?$/.exec(line) ?? [];
  if (!command) return session.prompt(line);
  if (!argument) report(promptLines(await session.prompts()).join("\n"));
  else {
    await session.rewind(Number(argument));
    report(`Now in ${session.id}, just before prompt ${argument}. No file was changed.`);
  }
  return undefined;
}
