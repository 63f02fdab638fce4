import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { journalFile } from "../../src/journal/format.ts";
import { scanJournal } from "../../src/journal/scan.ts";
import { noteSession, recentSessions } from "../../src/journal/session-index.ts";
import { projectFolder } from "../../src/state/folders.ts";
import { createWorld } from "../support/world.ts";

const AGENTS = ["s-1", "s-1.1", "s-1.10"];
const OPENING = { agent: "s-1", at: 0, type: "journal.opened", format: 1, project: "/project" };
const words = fc.string({ unit: fc.constantFrom("a", "字", "😀", "\n", "\r", '"', "\\", "\u2028", '{"agent":"s-1"') });
/** Now and then long enough to straddle the reader's chunks. */
const texts = fc.tuple(words, fc.constantFrom(1, 1, 1, 20_000)).map(([text, times]) => text.repeat(times));
const notes = fc.record({ agent: fc.constantFrom(...AGENTS), text: texts });
const journals = fc
  .array(notes, { maxLength: 6 })
  .map((all) => [OPENING, ...all.map(({ agent, text }, at) => ({ agent, at, type: "note.added", text }))]);
const linesOf = (records) => records.map((record) => Buffer.from(`${JSON.stringify(record)}\n`));
const sizeOf = (records) => Buffer.concat(linesOf(records)).length;

async function scan(file, options) {
  const records = [];
  const length = await scanJournal(file, (record) => records.push(record), options);
  return { records, length };
}

test("a journal cut at any byte gives exactly its whole records, for all agents or one, at once or in two reads", async () => {
  const world = createWorld();
  await fc.assert(
    fc.asyncProperty(journals, fc.nat(), fc.nat(), fc.constantFrom(...AGENTS), async (records, lost, split, wanted) => {
      const bytes = Buffer.concat(linesOf(records));
      const cut = bytes.length - (lost % bytes.length);
      const file = world.write("journal", bytes.subarray(0, cut));
      const whole = records.filter((_, at) => sizeOf(records.slice(0, at + 1)) <= cut);
      const length = sizeOf(whole);
      expect(await scan(file)).toEqual({ records: whole, length });

      const own = whole.filter(({ agent }, at) => at === 0 || agent === wanted);
      expect(await scan(file, { agents: (agent) => agent === wanted })).toEqual({ records: own, length });

      const first = await scan(file, { maxBytes: 1 + (split % cut) });
      const second = await scan(file, { from: { byte: first.length, line: first.records.length } });
      expect([...first.records, ...second.records]).toEqual(whole);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("any line that is no record is named by its number, after all before it have been read", async () => {
  const world = createWorld();
  const damage = fc.oneof(fc.json(), fc.string({ unit: "binary" }), fc.constantFrom("", "null", "\0\0\0"));
  await fc.assert(
    fc.asyncProperty(journals, fc.nat(), damage, async (records, place, line) => {
      const at = place % records.length;
      const lines = linesOf(records).with(at, Buffer.from(`${line.replaceAll("\n", " ")}\n`));
      const read = [];
      await expect(
        scanJournal(world.write("journal", Buffer.concat(lines)), (record) => read.push(record)),
      ).rejects.toMatchObject({ code: "journal_damaged", message: expect.stringContaining(`at line ${at + 1}.`) });
      expect(read).toEqual(records.slice(0, at));
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("the list of sessions has each one's last entry, newest first, whatever torn lines lie between", () => {
  const { state, project, write } = createWorld();
  const ids = ["s-a", "s-b", "s-c"];
  for (const id of ids) write(journalFile(state, id), "");
  const index = join(projectFolder(state, project), "sessions.jsonl");
  const changes = fc.array(fc.tuple(fc.constantFrom(...ids), words, fc.constantFrom(1, 2000), fc.boolean()));
  fc.assert(
    fc.property(changes, fc.integer({ min: 1, max: 4 }), (all, limit) => {
      rmSync(index, { force: true });
      let expected = [];
      for (const [updatedAt, [id, title, times, tears]] of all.entries()) {
        const entry = { id, title: title.repeat(times), status: "done", updatedAt };
        noteSession(state, project, entry);
        if (tears) appendFileSync(index, '\n{"id":"s-a","tit');
        expected = [entry, ...expected.filter((earlier) => earlier.id !== id)];
      }
      expect(recentSessions(state, project, limit)).toEqual(expected.slice(0, limit));
    }),
    { seed: 1, numRuns: 50 },
  );
});
