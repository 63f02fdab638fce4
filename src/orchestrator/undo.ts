import { crewOf, isOfBatch } from "../core/ids.ts";
import type { FileChange } from "../core/tool-result.ts";
import type { Undone } from "../core/undone.ts";
import { journalFile } from "../journal/format.ts";
import { turnEffects } from "../journal/turn-effects.ts";
import type { Launcher } from "../launcher/launcher.ts";
import { hashOfFile, revertChange } from "../tools/file-change.ts";
import type { Crew } from "./crew.ts";
import type { Services } from "./services.ts";

/** Puts back the files that an agent's last turn changed. Safe to repeat. The caller owns the crew, and it is idle. */
export async function undoTurn({ home, launcher }: Pick<Services, "home" | "launcher">, id: string): Promise<Undone> {
  const { changes, commands } = await turnEffects(journalFile(home, crewOf(id)), id, isOfBatch(id));
  const byFile = new Map<string, FileChange[]>();
  for (const change of changes) {
    if (!byFile.get(change.path)?.push(change)) byFile.set(change.path, [change]);
  }
  const undone: Undone = { restored: [], alreadyBack: [], leftAlone: [], commands };
  for (const [path, ofFile] of byFile) undone[await restore(path, ofFile, launcher)].push(path);
  return undone;
}

/** The same, and the model hears of it with its next prompt. */
export async function undoInSession(crew: Crew, id: string): Promise<Undone> {
  const state = crew.history.agents.get(crew.id);
  if (!state) return { restored: [], alreadyBack: [], leftAlone: [], commands: [] };
  await crew.journal.written();
  const undone = await undoTurn(crew.services, id);
  // Also those of an undo that was cut off before it could tell the model.
  const files = [...undone.restored, ...undone.alreadyBack].sort();
  const text = `I undid your last changes to these files:\n${files.join("\n")}`;
  if (files.length > 0 && state.inbox.at(-1) !== text)
    crew.record(crew.id, { type: "steer.queued", text, isNote: true });
  return undone;
}

/** A file goes all the way back, or is not touched. */
async function restore(
  path: string,
  changes: readonly FileChange[],
  launcher: Launcher,
): Promise<Exclude<keyof Undone, "commands">> {
  const hash = await hashOfFile(path);
  if (hash === changes[0]?.beforeHash) return "alreadyBack";
  // Short of the last when that never landed, or when an earlier undo was cut off.
  const landed = changes.slice(0, changes.findLastIndex(({ afterHash }) => afterHash === hash) + 1);
  const isUnbroken = landed.every(
    ({ beforeHash, reverse }, at) =>
      (reverse || beforeHash === null) && (at === 0 || beforeHash === landed[at - 1]?.afterHash),
  );
  if (landed.length === 0 || !isUnbroken) return "leftAlone";
  for (const change of landed.reverse()) if ((await revertChange(change, launcher)) !== "reverted") return "leftAlone";
  return "restored";
}
