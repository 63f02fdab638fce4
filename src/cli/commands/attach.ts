import { connectTo, connectToOwner } from "../../client/connect.ts";
import { SessionClient } from "../../client/session-client.ts";
import { ensureDaemon } from "../../client/start-daemon.ts";
import { projectOf, resolveId } from "../../client/stored.ts";
import { stateFolder } from "../../core/home.ts";
import { crewOf, isSessionId, isWithin } from "../../core/ids.ts";
import type { Connection } from "../../daemon/connection.ts";
import type { Attached } from "../../daemon/visitor.ts";
import { journalFile } from "../../journal/format.ts";
import type { JournalRecord } from "../../journal/records.ts";
import { scanJournal } from "../../journal/scan.ts";
import type { HostEvent } from "../../orchestrator/events.ts";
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
    return follow(owner, id, flags);
  }
  const context = owner ? here : { ...here, project: await projectOf(home, id) };
  const connection = owner ?? (await connectTo(await ensureDaemon(home)));
  if (!flags.json && canDraw()) {
    const how = { joins: owner !== undefined, finishesTurn: false };
    return (await import("../tui/client.ts")).runClient(connection, { context, id, canAnswer: true }, how);
  }
  const params = { context, id, canAnswer: stdinCanAnswer(flags.json) };
  const meanwhile = holdEvents(connection);
  const session = await SessionClient.open(connection, params, owner !== undefined);
  await showMissed(session.opened, flags);
  const running = runStdinClient(session, flags.json);
  meanwhile.release();
  await running;
}

/** Shows a subagent's work until its turn ends. */
async function follow(connection: Connection, id: string, flags: SharedFlags): Promise<void> {
  const canAnswer = isAtTerminal();
  const meanwhile = holdEvents(connection);
  const attached = await connection.call("attach", { id, canAnswer });
  const last = await showMissed(attached, flags);
  const isLive = (await connection.call("status", {})).agents.some((agent) => isWithin(agent.id, id));
  if (!last && !isLive) throw notRunning(id);
  connection.events.on("event", eventPrinter(attached.project, flags.json));
  if (canAnswer) askAtTerminal(connection, attached.questions);
  const ended = new Promise<void>((done) => {
    connection.events
      .once("lost", done)
      .on("event", (event) => event.agent === id && event.type === "turn.ended" && done());
  });
  meanwhile.release();
  if (isLive && last?.type !== "turn.ended") await ended;
}

/** Keeps the events that come while the journal is being read, to be shown after it. */
function holdEvents({ events }: Connection): { release(): void } {
  const held: HostEvent[] = [];
  const keep = (event: HostEvent): number => held.push(event);
  events.on("event", keep);
  return {
    release() {
      events.off("event", keep);
      for (const event of held) events.emit("event", event);
    },
  };
}

/** Prints the latest turn as far as it had come, and returns its last record. */
async function showMissed({ id, journalBytes }: Attached, flags: SharedFlags): Promise<JournalRecord | undefined> {
  if (journalBytes === 0) return undefined;
  let records: JournalRecord[] = [];
  const keep = (record: JournalRecord): void => {
    if (record.agent === id && record.type === "turn.started") {
      records = records.filter(({ type, agent }) => type === "agent.started" && agent === id);
    }
    // Those that still wait are shown as live questions.
    if (record.type !== "approval.requested") records.push(record);
  };
  const options = { agents: (agent: string) => isWithin(agent, id), maxBytes: journalBytes };
  await scanJournal(journalFile(stateFolder(process.env), crewOf(id)), keep, options);
  const transcript = new Transcript(false);
  for (const record of records) flags.json ? printJson(record) : transcript.add(record);
  for (const line of transcript.lines()) print(line);
  return records.findLast(({ agent }) => agent === id);
}
