import { statSync } from "node:fs";
import { stateFolder } from "../../core/home.ts";
import { isSessionId } from "../../core/ids.ts";
import { promptsOf } from "../../journal/fork.ts";
import { journalFile } from "../../journal/format.ts";
import { recentSessions } from "../../journal/session-index.ts";
import type { ClientContext } from "../../settings/client-context.ts";

const MAX_SESSIONS = 10;
/** The client waits for this before it opens. */
const MAX_JOURNAL_BYTES = 4 * 2 ** 20;

/** The prompts of the project's latest sessions, oldest first. They come from the journals, where keys are masked. */
export async function earlierPrompts({ project, env }: ClientContext): Promise<string[]> {
  const home = stateFolder(env);
  let room = MAX_JOURNAL_BYTES;
  let prompts: string[] = [];
  for (const { id } of recentSessions(home, project, MAX_SESSIONS, isSessionId)) {
    const { size } = statSync(journalFile(home, id));
    if (size > room) continue;
    room -= size;
    // A damaged journal is no reason not to start a new session.
    prompts = [...(await promptsOf(home, id).catch(() => [])), ...prompts];
  }
  return prompts;
}
