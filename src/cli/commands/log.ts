import { findStored, unknownId } from "../../client/stored.ts";
import { crewOf, isWithin } from "../../core/ids.ts";
import { journalFile } from "../../journal/format.ts";
import type { JournalRecord } from "../../journal/records.ts";
import { scanJournal } from "../../journal/scan.ts";
import { print, printJson } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";
import { Transcript } from "../views/transcript.ts";

export async function log(typedId: string, flags: SharedFlags & { full?: boolean }): Promise<void> {
  const { id, home } = await findStored(typedId, clientContext(flags));
  const records: JournalRecord[] = [];
  const transcript = new Transcript(flags.full ?? false);
  const agents = (agent: string): boolean => isWithin(agent, id);
  const keep = (record: JournalRecord): unknown =>
    agents(record.agent) && (flags.json ? records.push(record) : transcript.add(record));
  try {
    await scanJournal(journalFile(home, crewOf(id)), keep, { agents });
    if (id !== crewOf(id) && records.length === 0 && transcript.isEmpty) throw unknownId(typedId);
    if (flags.json) printJson(records);
  } finally {
    // What comes before a damaged line is still worth reading.
    if (!transcript.isEmpty) print(transcript.toString());
  }
}
