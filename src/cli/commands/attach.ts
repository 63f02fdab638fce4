import { type HoldableConnection, holdable, readMissed } from "../../client/catch-up.ts";
import { connectTo, connectToOwner } from "../../client/connect.ts";
import { SessionClient } from "../../client/session-client.ts";
import { ensureDaemon } from "../../client/start-daemon.ts";
import { projectOf, resolveId } from "../../client/stored.ts";
import { stateFolder } from "../../core/home.ts";
import { crewOf, isSessionId, isWithin } from "../../core/ids.ts";
import type { Attached } from "../../daemon/visitor.ts";
import type { JournalRecord } from "../../journal/records.ts";
import { notRunning } from "../../orchestrator/session.ts";
import { print, printJson } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";
import { runStdinClient, stdinCanAnswer } from "../stdin-client.ts";
import { canDraw, isAtTerminal } from "../terminal.ts";
import { askAtTerminal } from "../terminal-questions.ts";
import { eventPrinter } from "../views/show-events.ts";
import { Transcript } from "../views/transcript.ts";

export async function attach(typedId: string, flags: SharedFlags): Promise<void> {
  const home = stateFolder(process.env);
  const here = clientContext(flags);
  const id = await resolveId(typedId, here);
  const owner = await connectToOwner(home, id);
  if (!isSessionId(id)) {
    if (id === crewOf(id)) return (await import("./batch.ts")).attachToBatch(owner, id, flags);
    if (!owner) throw notRunning(id);
    return follow(holdable(owner), id, flags);
  }
  const context = owner ? here : { ...here, project: await projectOf(home, id) };
  const host = owner ?? (await connectTo(await ensureDaemon(home)));
  if (!flags.json && canDraw()) {
    const how = { joins: owner !== undefined, finishesTurn: false };
    return (await import("../tui/client.ts")).runClient(host, { context, id, canAnswer: true }, how);
  }
  const params = { context, id, canAnswer: stdinCanAnswer(flags.json) };
  const connection = holdable(host);
  const release = connection.hold();
  const session = await SessionClient.open(connection, params, owner !== undefined);
  await showMissed(session.opened, flags);
  const running = runStdinClient(session, flags.json);
  release();
  await running;
}

/** Shows a subagent's work until its turn ends. */
async function follow(connection: HoldableConnection, id: string, flags: SharedFlags): Promise<void> {
  const canAnswer = isAtTerminal();
  const release = connection.hold();
  const attached = await connection.call("attach", { id, canAnswer });
  const last = await showMissed(attached, flags);
  const isLive = (await connection.call("status", {})).agents.some((agent) => isWithin(agent.id, id));
  if (!last && !isLive) throw notRunning(id);
  connection.events.on("event", eventPrinter(attached, flags.json));
  if (canAnswer) askAtTerminal(connection, attached.questions);
  const ended = new Promise<void>((done) => {
    connection.events
      .once("lost", done)
      .on("event", (event) => event.agent === id && event.type === "turn.ended" && done());
  });
  release();
  if (isLive && last?.type !== "turn.ended") await ended;
}

/** Prints the latest turn as far as it had come, and returns its last record. */
async function showMissed(attached: Attached, flags: SharedFlags): Promise<JournalRecord | undefined> {
  const { id } = attached;
  let records: JournalRecord[] = [];
  await readMissed(stateFolder(process.env), attached, (record) => {
    if (record.agent === id && record.type === "turn.started") {
      records = records.filter(({ type, agent }) => type === "agent.started" && agent === id);
    }
    // Those that still wait are shown as live questions.
    if (record.type !== "approval.requested") records.push(record);
  });
  const transcript = new Transcript(false);
  for (const record of records) flags.json ? printJson(record) : transcript.add(record);
  if (!transcript.isEmpty) print(transcript.toString());
  return records.findLast(({ agent }) => agent === id);
}
