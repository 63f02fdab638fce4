// Why a batch's agents share one journal: 500 agents that each sync a record ten times, in one file and in one each.
//   npx tsx bench/journal-sync.ts
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Journal } from "../src/journal/journal.ts";
import { printTable, rounded } from "./measure.ts";

const rows = [];
for (const files of [1, 500]) {
  const folder = mkdtempSync(join(tmpdir(), "journal-sync-"));
  const journals = Array.from({ length: files }, (_, at) => new Journal(join(folder, `${at}.jsonl`)));
  const startedAt = performance.now();
  const agent = async (journal: Journal) => {
    for (let count = 0; count < 10; count++) {
      journal.append(JSON.stringify({ text: "x".repeat(500) }));
      await journal.synced();
    }
  };
  await Promise.all(journals.flatMap((journal) => Array.from({ length: 500 / files }, () => agent(journal))));
  rows.push({ files, ms: rounded(performance.now() - startedAt) });
  await Promise.all(journals.map((journal) => journal.close()));
  rmSync(folder, { recursive: true });
}
printTable(rows);
