// The replies of a past run, for --replay.
import { existsSync } from "node:fs";
import { Fault, messageOf } from "../core/fault.ts";
import { crewOf, isAgentId, parentOf } from "../core/ids.ts";
import type { AssistantMessage } from "../core/messages.ts";
import type { Tokens } from "../core/usage.ts";
import { journalFile } from "./format.ts";
import type { EventOf } from "./records.ts";

export interface RecordedReply {
  message: AssistantMessage;
  finish: EventOf<"model.replied">["finish"];
  tokens: Tokens;
  durationMs: number;
}

export interface RecordedAgent {
  root: string;
  replies: RecordedReply[];
}

/** By `castingOf`. */
export type Recording = ReadonlyMap<string, RecordedAgent>;

/**
 * What matches an agent to its recorded self, whose id differs: a task's id (or nothing, for a session), then the
 * position of each subagent on the way down.
 */
export const castingOf = (id: string, label: string, parentCasting: string | undefined): string =>
  parentCasting === undefined ? label : `${parentCasting}\n${id.slice(id.lastIndexOf(".") + 1)}`;

const REMEDY = "Give --replay a journal file, or an id from `runtime sessions`.";

/** `source` is a journal file, or the id of a session or batch in the state folder. */
export async function loadRecording(source: string, home: string): Promise<Recording> {
  const file = isAgentId(source) ? journalFile(home, crewOf(source)) : source;
  if (!existsSync(file)) {
    throw new Fault("bad_input", `There is no recording at ${file}.`, { remedy: REMEDY });
  }
  const recording = new Map<string, RecordedAgent>();
  const castings = new Map<string | undefined, string>();
  const { scanJournal } = await import("./scan.ts");
  await scanJournal(file, (record) => {
    if (record.type === "agent.started") {
      const casting = castingOf(record.agent, record.label, castings.get(parentOf(record.agent)));
      castings.set(record.agent, casting);
      // A task that was started afresh is replayed by its last attempt.
      recording.set(casting, { root: record.root, replies: [] });
    } else if (record.type === "model.replied") {
      const { message, finish, usage, durationMs } = record;
      recording.get(castings.get(record.agent) ?? "")?.replies.push({ message, finish, tokens: usage, durationMs });
    }
  }).catch((cause) => {
    throw new Fault("bad_input", `${file} cannot be replayed: ${messageOf(cause).replace(/\.?$/, ".")}`, {
      cause,
      remedy: REMEDY,
    });
  });
  return recording;
}
