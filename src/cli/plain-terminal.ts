import { PassThrough } from "node:stream";
import type { SessionClient } from "../client/session-client.ts";
import { report } from "./output.ts";
import { askAtTerminal } from "./terminal-questions.ts";

/** The prompts typed at a terminal that cannot be drawn on. While a question waits, lines answer it instead. */
export function typedPrompts(session: SessionClient): AsyncIterable<string> {
  const prompts = new PassThrough({ objectMode: true });
  report("Type a prompt and press Enter. Ctrl-D leaves.");
  askAtTerminal(session.connection, session.opened.questions, (line) => prompts.write(line));
  process.stdin.once("end", () => {
    prompts.end();
    // A lost host is reported where the connection is watched.
    session.stopAnswering().catch(() => {});
  });
  return prompts;
}
