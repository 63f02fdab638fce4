import type { ListSessionsResponse } from "@agentclientprotocol/sdk";
import { Fault } from "../core/fault.ts";
import { isSessionId } from "../core/ids.ts";
import { journalFile } from "../journal/format.ts";
import { projectOfJournal } from "../journal/scan.ts";
import { recentSessions, recentSessionsEverywhere } from "../journal/session-index.ts";

const PAGE_SIZE = 50;

/** One project's sessions or everyone's, newest first. A cursor is the number already listed. */
export async function listSessions(
  home: string,
  project: string | undefined,
  cursor: string,
): Promise<ListSessionsResponse> {
  if (!/^\d+$/.test(cursor))
    throw new Fault("bad_usage", "That is no cursor of ours.", { remedy: "List from the start." });
  const end = Number(cursor) + PAGE_SIZE;
  const entries = project
    ? recentSessions(home, project, end + 1, isSessionId)
    : recentSessionsEverywhere(home, end + 1, isSessionId);
  const sessions = [];
  for (const { id, title, updatedAt } of entries.slice(Number(cursor), end)) {
    // One damaged journal must not hide the others.
    const cwd = project ?? (await projectOfJournal(journalFile(home, id)).catch(() => undefined));
    if (cwd) sessions.push({ sessionId: id, cwd, title, updatedAt: new Date(updatedAt).toISOString() });
  }
  return { sessions, nextCursor: entries.length > end ? String(end) : undefined };
}
