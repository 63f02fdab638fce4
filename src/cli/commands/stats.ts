import { findStored, unknownId } from "../../client/stored.ts";
import { crewOf, isWithin } from "../../core/ids.ts";
import { journalFile } from "../../journal/format.ts";
import type { JournalRecord } from "../../journal/records.ts";
import { scanJournal } from "../../journal/scan.ts";
import { TimeSheet } from "../../stats/time-sheet.ts";
import { print, printJson } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";
import { statsLines } from "../views/stats.ts";

export async function stats(typedId: string, flags: SharedFlags): Promise<void> {
  const { id, home } = await findStored(typedId, clientContext(flags));
  const sheet = new TimeSheet(id);
  let isKnown = false;
  const fold = (record: JournalRecord): void => {
    isKnown ||= record.agent === id;
    sheet.apply(record);
  };
  const agents = (agent: string): boolean => agent === crewOf(id) || isWithin(agent, id);
  await scanJournal(journalFile(home, crewOf(id)), fold, { agents });
  if (!isKnown) throw unknownId(typedId);
  if (flags.json) printJson({ id, ...sheet.stats() });
  else print(statsLines(sheet.stats()).join("\n"));
}
