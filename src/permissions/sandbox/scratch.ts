// Not "node:fs/promises", which would add 4 ms to every start.
import { promises as fs, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { entryAt } from "../../core/paths.ts";
import { scratchFolder, scratchFolders } from "../../state/sandbox-records.ts";

const KEPT_MS = 7 * 24 * 3600 * 1000;

/** A workspace's own folder in the state folder. It outlives a policy, so that `tmp` lasts from one turn to the next. */
export function makeScratch(stateFolder: string, workspace: string): string {
  const folder = scratchFolder(stateFolder, workspace);
  mkdirSync(join(folder, "tmp"), { recursive: true, mode: 0o700 });
  writeFileSync(join(folder, "workspace"), workspace);
  return folder;
}

/** Removes the scratch folders of workspaces that are gone or long unused. What cannot go now is tried again next time. */
export async function pruneScratch(stateFolder: string): Promise<void> {
  const parent = scratchFolders(stateFolder);
  for (const name of await fs.readdir(parent).catch(() => [])) {
    try {
      const note = join(parent, name, "workspace");
      const workspace = await fs.readFile(note, "utf8");
      const isOver = (workspace && !entryAt(workspace)) || Date.now() - (await fs.stat(note)).mtimeMs > KEPT_MS;
      if (isOver) await fs.rm(join(parent, name), { recursive: true, force: true });
    } catch {}
  }
}
