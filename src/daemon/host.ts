import { EventEmitter } from "eventemitter3";
import { INTERRUPTED } from "../orchestrator/agent.ts";
import { Orchestrator } from "../orchestrator/orchestrator.ts";
import type { Settings } from "../settings/schema.ts";
import { ensureStateFolder } from "../state/folders.ts";
import { openPresence } from "../state/presence.ts";
import type { CustomTool } from "../tools/custom-tool.ts";
import type { Connection } from "./connection.ts";
import { handle } from "./handlers.ts";
import { Visitor } from "./visitor.ts";

/** An orchestrator that other processes can reach. Only a daemon gives `stopHost`. */
export async function startHost(
  home: string,
  concurrency: Settings["concurrency"],
  stopHost?: () => void,
): Promise<Orchestrator> {
  const presence = await openPresence(ensureStateFolder(home));
  const host = new Orchestrator(home, presence, concurrency, stopHost !== undefined);
  presence.onClient = async (socket) => (await import("./socket-server.ts")).serveClient(socket, host, stopHost);
  return host;
}

/** A line to a host in this process. Closing it leaves the host running. */
export function connectInProcess(host: Orchestrator, tools?: readonly CustomTool[]): Connection {
  const events: Connection["events"] = new EventEmitter();
  const visitor = new Visitor(host, undefined, (event) => events.emit("event", event), tools);
  return {
    events,
    isInProcess: true,
    call: (name, params) => handle(name, params, visitor),
    close: () => visitor.leave(),
  };
}

/** Hosts the work in this process, for a client that found no daemon. */
export async function hostInProcess(home: string, concurrency: Settings["concurrency"]): Promise<Connection> {
  const host = await startHost(home, concurrency);
  return {
    ...connectInProcess(host),
    async close() {
      await Promise.all(host.residents().map((resident) => resident.idle()));
      await host.stop(INTERRUPTED);
    },
  };
}
