import { crewOf, isOfBatch } from "../core/ids.ts";
import type { FileChange } from "../core/tool-result.ts";
import type { Undone } from "../core/undone.ts";
import { journalFile } from "../journal/format.ts";
import { turnEffects } from "../journal/turn-effects.ts";
import { hashOfFile, revertChange } from "../tools/file-change.ts";
import type { Crew } from "./crew.ts";

/** Puts back the files that an agent's last turn changed. Safe to repeat. The caller owns the crew, and it is idle. */
export async function undoTurn(home: string, id: string): Promise<Undone> {
  const { changes, commands } = await turnEffects(journalFile(home, crewOf(id)), id, isOfBatch(id));
  const byFile = new Map<string, FileChange[]>();
  for (const change of changes) {
    if (!byFile.get(change.path)?.push(change)) byFile.set(change.path, [change]);
  }
  const undone: Undone = { restored: [], alreadyBack: [], leftAlone: [], commands };
  for (const [path, ofFile] of byFile) undone[await restore(path, ofFile)].push(path);
  return undone;
}

/** The same, and the model hears of it with its next prompt. */
export async function undoInSession(crew: Crew, id: string): Promise<Undone> {
  const state = crew.history.agents.get(crew.id);
  if (!state) return { restored: [], alreadyBack: [], leftAlone: [], commands: [] };
  await crew.journal.written();
  const undone = await undoTurn(crew.services.home, id);
  // Also those of an undo that was cut off before it could tell the model.
  const files = [...undone.restored, ...undone.alreadyBack].sort();
  const text = `I undid your last changes to these files:\n${files.join("\n")}`;
  if (files.length > 0 && state.inbox.at(-1) !== text)
    crew.record(crew.id, { type: "steer.queued", text, isNote: true });
  return undone;
}

/** A file goes all the way back, or is not touched. */
async function restore(path: string, changes: readonly FileChange[]): Promise<Exclude<keyof Undone, "commands">> {
  const hash = await hashOfFile(path);
  if (hash === changes[0]?.beforeHash) return "alreadyBack";
  // Short of the last when that never landed, or when an earlier undo was cut off.
  const landed = changes.slice(0, changes.findLastIndex(({ afterHash }) => afterHash === hash) + 1);
  const isUnbroken = landed.every(
    ({ beforeHash, reverse }, at) =>
      (reverse || beforeHash === null) && (at === 0 || beforeHash === landed[at - 1]?.afterHash),
  );
  if (landed.length === 0 || !isUnbroken) return "leftAlone";
  for (const change of landed.reverse()) if ((await revertChange(change)) !== "reverted") return "leftAlone";
  return "restored";
}
