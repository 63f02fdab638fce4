import { once } from "node:events";
import { connect } from "node:net";
import { EventEmitter } from "eventemitter3";
import { Fault } from "../core/fault.ts";
import type { CommandName, Params } from "../daemon/commands.ts";
import type { Connection } from "../daemon/connection.ts";
import type { Result } from "../daemon/handlers.ts";
import { type Reply, rpcOver } from "../daemon/rpc.ts";
import type { HostEvent } from "../orchestrator/events.ts";
import type { Owner } from "../state/claims.ts";

export async function connectOverSocket({ socketPath, pid }: Owner): Promise<Connection> {
  const lost = (cause?: unknown): never => {
    throw new Fault("daemon_unavailable", `The host, process ${pid}, went away.`, {
      cause,
      remedy: "Finished work is in the journal: go on with `runtime run --continue`, or run the same batch again.",
    });
  };
  const socket = connect(socketPath);
  await once(socket, "connect").catch(lost);
  const rpc = rpcOver(socket);
  const events: Connection["events"] = new EventEmitter();
  rpc.onNotification("events", (batch: { events: HostEvent[] }) => {
    for (const event of batch.events) events.emit("event", event);
  });
  // Messages are handled one to a turn of the event loop, so those that came just before the end need a moment.
  const onClose = (): void =>
    void setTimeout(() => {
      rpc.dispose();
      events.emit("lost");
    }, 20);
  socket.once("close", onClose);
  rpc.listen();
  const request = async (name: string, params: object): Promise<Reply> => rpc.sendRequest(name, params);

  return {
    events,
    isInProcess: false,
    async call<Name extends CommandName>(name: Name, params: Params<Name>): Promise<Result<Name>> {
      const reply = await request(name, params).catch(lost);
      if ("fault" in reply) throw Fault.from(reply.fault);
      return reply.value as Result<Name>;
    },
    async close() {
      socket.off("close", onClose).destroy();
      rpc.dispose();
    },
  };
}
