import { text as readAll } from "node:stream/consumers";
import { connectOrHost } from "../../client/connect.ts";
import { answerToSchema } from "../../client/schema-turns.ts";
import { SessionClient } from "../../client/session-client.ts";
import { Fault } from "../../core/fault.ts";
import { statusForResult } from "../exit-status.ts";
import { printFailedResult } from "../output.ts";
import { chosenSession, type SessionFlags } from "../session-flags.ts";
import { clientContext } from "../shared-flags.ts";
import { cancelOnSignal } from "../signals.ts";
import { isAtTerminal } from "../terminal.ts";
import { showEvents } from "../views/show-events.ts";

type RunFlags = SessionFlags & { schema?: string };

export async function run(argument: string | undefined, flags: RunFlags): Promise<void> {
  let sessionId: string | null = null;
  try {
    await runOnce(argument, flags, (id) => {
      sessionId = id;
    });
  } catch (thrown) {
    if (flags.json) printFailedResult(sessionId, thrown);
    throw thrown;
  }
}

async function runOnce(argument: string | undefined, flags: RunFlags, onOpen: (id: string) => void): Promise<void> {
  const context = clientContext(flags);
  const id = await chosenSession(flags, context);
  const prompt = argument === "-" ? (await readAll(process.stdin)).trimEnd() : argument;
  if (prompt === undefined ? id === undefined : !prompt.trim()) {
    throw new Fault("bad_usage", "There is no prompt.", {
      remedy: 'Give one, as in `runtime run "Fix the failing test"`, or `-` to read it from stdin.',
    });
  }
  const schema = flags.schema && (await (await import("../schema-file.ts")).readSchemaFile(flags.schema)).schema;
  const canAnswer = argument !== "-" && isAtTerminal();
  const questions = canAnswer ? await import("../terminal-questions.ts") : undefined;
  const connection = await connectOrHost(context);
  try {
    const session = await SessionClient.open(connection, { context, id, replay: flags.replay, canAnswer });
    onOpen(session.id);
    cancelOnSignal(connection, () => session.withdraw());
    const show = showEvents(session, flags.json, { showsResults: false });
    if (session.opened.isBusy && prompt !== undefined) {
      show({ type: "notice", agent: session.id, text: "The session is still working, so this prompt waits its turn." });
    }
    questions?.askAtTerminal(connection, session.opened.questions);
    const result = schema
      ? await answerToSchema(session, prompt, schema)
      : await (prompt === undefined ? session.resume() : session.prompt(prompt));
    connection.events.removeAllListeners("event");
    show({ agent: session.id, ...result });
    process.exitCode = statusForResult(result);
  } finally {
    await connection.close();
  }
}
