import type { SessionClient } from "../client/session-client.ts";
import { INTERRUPTED_STATUS } from "./exit-status.ts";
import { hostLost } from "./host-lost.ts";
import { runJsonClient } from "./json-client.ts";
import { runLineClient } from "./line-client.ts";
import { exitWhenFlushed } from "./output.ts";
import { typedPrompts } from "./plain-terminal.ts";
import { cancelOnSignal } from "./signals.ts";
import { isAtTerminal } from "./terminal.ts";
import { showEvents } from "./views/show-events.ts";

/** Whether the client that `runStdinClient` will choose can answer questions. */
export const stdinCanAnswer = (isJson: boolean | undefined): boolean => Boolean(isJson) || isAtTerminal();

/** Drives a session from stdin, in the form that suits it, and sets the exit status. */
export async function runStdinClient(session: SessionClient, isJson: boolean | undefined): Promise<void> {
  const { connection } = session;
  // Not at once: the turns that were waiting on the host report their own ends first.
  const lost = new Promise<never>((_, reject) =>
    connection.events.once("lost", () => setImmediate(reject, hostLost(session.id))),
  );
  cancelOnSignal(connection, () => session.withdraw().then(() => exitWhenFlushed(INTERRUPTED_STATUS)));
  showEvents(session, isJson);
  const running = isJson
    ? runJsonClient(session)
    : runLineClient(session, isAtTerminal() ? typedPrompts(session) : undefined);
  process.exitCode = await Promise.race([running, lost]);
}
