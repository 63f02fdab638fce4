import { stateFolder } from "../core/home.ts";
import { recentSessions } from "../journal/session-index.ts";
import type { ClientContext } from "../settings/client-context.ts";
import { allOwners } from "../state/claims.ts";

/** The project's latest sessions and batches. A turn that never noted its end is under way, or has lost its host. */
export async function listSessions(
  { project, env }: ClientContext,
  limit: number,
  isWanted?: (id: string) => boolean,
): Promise<ReturnType<typeof recentSessions>> {
  const home = stateFolder(env);
  const owned = new Set((await allOwners(home)).map(({ name }) => name));
  return recentSessions(home, project, limit, isWanted).map((entry) =>
    entry.status === "unfinished" ? { ...entry, status: owned.has(entry.id) ? "running" : "interrupted" } : entry,
  );
}
