import { stateFolder } from "../../core/home.ts";
import { plural } from "../../core/text.ts";
import { pruneJournals } from "../../journal/prune.ts";
import { print, printJson } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";

const DAY_MS = 86_400_000;

interface PruneFlags extends SharedFlags {
  olderThan: number;
  allProjects?: boolean;
  batches?: boolean;
  dryRun?: boolean;
}

export async function prune(flags: PruneFlags): Promise<void> {
  const pruned = await pruneJournals(stateFolder(process.env), {
    before: Date.now() - flags.olderThan * DAY_MS,
    project: flags.allProjects ? undefined : clientContext(flags).project,
    includesBatches: flags.batches ?? false,
    isDryRun: flags.dryRun ?? false,
  });
  if (flags.json) return printJson(pruned);
  const mebibytes = (pruned.reduce((sum, { bytes }) => sum + bytes, 0) / 2 ** 20).toFixed(1);
  if (flags.dryRun) for (const { id } of pruned) print(id);
  print(`${flags.dryRun ? "Would delete" : "Deleted"} ${plural(pruned.length, "journal")}, ${mebibytes} MiB.`);
}
