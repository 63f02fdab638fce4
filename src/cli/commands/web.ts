import { once } from "node:events";
import { taskAgentOf } from "../../batch/ledger.ts";
import { projectOf, resolveId } from "../../client/stored.ts";
import { Fault } from "../../core/fault.ts";
import { stateFolder } from "../../core/home.ts";
import { isOfBatch } from "../../core/ids.ts";
import { loadSettings } from "../../settings/load.ts";
import { serveWeb } from "../../web/server.ts";
import { print, printJson, report } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";

export async function web(typedId: string | undefined, flags: SharedFlags & { port?: number }): Promise<void> {
  const context = clientContext(flags);
  const home = stateFolder(context.env);
  const id = typedId && (await resolveId(typedId, context));
  const project = id ? await projectOf(home, id) : context.project;
  if (id && !isOfBatch(id)) {
    throw new Fault("bad_usage", `${id} is not a batch.`, { remedy: `Read a session with \`runtime log ${id}\`.` });
  }
  const server = await serveWeb({ home, project, env: loadSettings(context, home).childEnv, port: flags.port ?? 0 });
  const url = id ? `${server.url}#${taskAgentOf(id)}` : server.url;
  const stopped = Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
  if (flags.json) printJson({ url });
  else print(url);
  report("The address is the key to the page: keep it to yourself. Ctrl-C stops the page, and no work.");
  await stopped;
  await server.close();
}
