import { localTime } from "../../core/figures.ts";
import { stateFolder } from "../../core/home.ts";
import { recentSessions } from "../../journal/session-index.ts";
import { allOwners } from "../../state/claims.ts";
import { print, printJson, table } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";

export async function sessions(flags: SharedFlags & { limit: number }): Promise<void> {
  const home = stateFolder(process.env);
  const { project } = clientContext(flags);
  const owned = new Set((await allOwners(home)).map(({ name }) => name));
  const found = recentSessions(home, project, flags.limit).map(({ id, title, status, updatedAt }) => ({
    id,
    title,
    // A turn that never noted its end is either under way, or lost its host.
    status: status === "unfinished" ? (owned.has(id) ? "running" : "interrupted") : status,
    updatedAt: new Date(updatedAt).toISOString(),
  }));
  if (flags.json) return printJson(found);
  if (found.length === 0) return print(`There are no sessions in ${project} yet.`);
  const rows = found.map(({ id, title, status, updatedAt }) => [id, localTime(new Date(updatedAt)), status, title]);
  print(table([["ID", "UPDATED", "STATUS", "TITLE"], ...rows]));
}
