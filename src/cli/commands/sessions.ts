import { listSessions } from "../../client/list-sessions.ts";
import { localTime } from "../../core/figures.ts";
import { print, printJson, table } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";

export async function sessions(flags: SharedFlags & { limit: number }): Promise<void> {
  const context = clientContext(flags);
  const found = (await listSessions(context, flags.limit)).map(({ id, title, status, updatedAt }) => ({
    ...{ id, title, status },
    updatedAt: new Date(updatedAt).toISOString(),
  }));
  if (flags.json) return printJson(found);
  if (found.length === 0) return print(`There are no sessions in ${context.project} yet.`);
  const rows = found.map(({ id, title, status, updatedAt }) => [id, localTime(new Date(updatedAt)), status, title]);
  print(table([["ID", "UPDATED", "STATUS", "TITLE"], ...rows]));
}
