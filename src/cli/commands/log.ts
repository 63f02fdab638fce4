import { findStored, unknownId } from "../../client/stored.ts";
import { crewOf, isOfBatch, isWithin } from "../../core/ids.ts";
import { journalFile } from "../../journal/format.ts";
import type { JournalRecord } from "../../journal/records.ts";
import { scanJournal } from "../../journal/scan.ts";
import { SpanReader } from "../../stats/spans.ts";
import { print, printJson } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";
import { Transcript } from "../views/transcript.ts";

export async function log(typedId: string, flags: SharedFlags & { full?: boolean }): Promise<void> {
  const { id, home } = await findStored(typedId, clientContext(flags));
  const records: JournalRecord[] = [];
  const transcript = new Transcript(flags.full ?? false);
  // A task's checks and its end are recorded in its batch's name.
  const agents = (agent: string): boolean => isWithin(agent, id) || (isOfBatch(id) && agent === crewOf(id));
  const subjects = new SpanReader(() => {});
  const keep = (record: JournalRecord): void => {
    subjects.apply(record);
    const agent = subjects.subjectOf(record);
    if (!isWithin(agent, id)) return;
    if (flags.json) records.push(record);
    else transcript.add({ ...record, agent });
  };
  try {
    await scanJournal(journalFile(home, crewOf(id)), keep, { agents });
    if (id !== crewOf(id) && records.length === 0 && transcript.isEmpty) throw unknownId(typedId);
    if (flags.json) printJson(records);
  } finally {
    // What comes before a damaged line is still worth reading.
    if (!transcript.isEmpty) print(transcript.toString());
  }
}
