// The stdin client with a pipe for stdin: each line is one prompt.
import { createInterface } from "node:readline";
import type { SessionClient } from "../client/session-client.ts";
import { INTERRUPTED_STATUS, statusForResult } from "./exit-status.ts";

/** Resolves with the exit status once stdin has ended and every prompt is answered. */
export async function runLineClient(session: SessionClient): Promise<number> {
  let status: number | undefined;
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY })) {
    const text = line.trim();
    if (!text) continue;
    const focus = /^\/compact(?:\s+(.*))?$/.exec(text);
    const result = await session.submit(focus ? { kind: "compact", focus: focus[1] ?? "" } : { kind: "prompt", text });
    if (result.status === "interrupted") return INTERRUPTED_STATUS;
    status = Math.max(status ?? 0, result.status === "done" ? 0 : 1);
  }
  if (status === undefined && session.opened.isUnfinished) return statusForResult(await session.resume());
  return status ?? 0;
}
