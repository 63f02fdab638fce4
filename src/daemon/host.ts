import { EventEmitter } from "eventemitter3";
import { INTERRUPTED } from "../orchestrator/agent.ts";
import { Orchestrator } from "../orchestrator/orchestrator.ts";
import type { Settings } from "../settings/schema.ts";
import { ensureStateFolder } from "../state/folders.ts";
import { presenceIn } from "../state/presence.ts";
import type { Connection } from "./connection.ts";
import { handle } from "./handlers.ts";
import { Visitor } from "./visitor.ts";

/** An orchestrator that other processes can reach. Only a daemon gives `stopHost`. */
export async function startHost(
  home: string,
  concurrency: Settings["concurrency"],
  stopHost?: () => void,
): Promise<Orchestrator> {
  // LangChain would upload every graph step when these are set, as they may be for the user's own projects.
  for (const name of Object.keys(process.env))
    if (/^LANG(SMITH|CHAIN)_(TRACING|VERBOSE)/.test(name)) delete process.env[name];
  const host = new Orchestrator(ensureStateFolder(home), concurrency, stopHost !== undefined);
  const presence = await presenceIn(home);
  presence.onClient = async (socket) => (await import("./socket-server.ts")).serveClient(socket, host, stopHost);
  return host;
}

/** Hosts the work in this process, for a client that found no daemon. */
export async function hostInProcess(home: string, concurrency: Settings["concurrency"]): Promise<Connection> {
  const host = await startHost(home, concurrency);
  const events: Connection["events"] = new EventEmitter();
  const visitor = new Visitor(host, undefined, (event) => events.emit("event", event));
  return {
    events,
    isInProcess: true,
    call: (name, params) => handle(name, params, visitor),
    async close() {
      await Promise.all(host.residents().map((resident) => resident.idle()));
      await host.stop(INTERRUPTED);
    },
  };
}
