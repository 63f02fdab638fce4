// A process shows that it is alive by listening on a socket. The kernel closes it however the process ends, so a dead
// owner is known at once, and neither a reused pid nor another pid namespace can mislead.
import { once } from "node:events";
import { chmodSync, rmSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { errnoOf } from "../core/fault.ts";
import { randomId } from "../core/ids.ts";
import { ensureSocketFolder } from "./folders.ts";

export interface Presence {
  readonly socketPath: string;
  /** A host sets this to serve clients. Connections that only probe never reach it. */
  onClient?: (socket: Socket) => void;
}

const presences = new Map<string, Promise<Presence>>();

/** This process's socket in a state folder. It does not keep the process alive. */
export function presenceIn(home: string): Promise<Presence> {
  const presence = presences.get(home) ?? listen(home);
  presences.set(home, presence);
  return presence;
}

async function listen(home: string): Promise<Presence> {
  const presence: Presence = { socketPath: join(ensureSocketFolder(home), `${randomId()}.sock`) };
  const server = createServer((socket) => {
    socket.on("error", () => {});
    socket.once("data", (first) => {
      socket.pause().unshift(first);
      if (presence.onClient) presence.onClient(socket);
      else socket.destroy();
    });
  });
  await once(server.listen(presence.socketPath).unref(), "listening");
  chmodSync(presence.socketPath, 0o600);
  process.once("exit", () => rmSync(presence.socketPath, { force: true }));
  return presence;
}

export async function isListening(socketPath: string): Promise<boolean> {
  const socket = connect(socketPath);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    // Any other error, such as a full backlog, comes from a process that is still there.
    return errnoOf(error) !== "ECONNREFUSED" && errnoOf(error) !== "ENOENT";
  } finally {
    socket.destroy();
  }
}
