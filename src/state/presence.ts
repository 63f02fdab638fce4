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
  close(): void;
}

const presences = new Map<string, Promise<Presence>>();
const socketPaths = new Set<string>();

function removeSockets(): void {
  for (const path of socketPaths) rmSync(path, { force: true });
}

/** This process's socket in a state folder, for claims that no host stands behind. */
export function presenceIn(home: string): Promise<Presence> {
  const presence = presences.get(home) ?? openPresence(home);
  presences.set(home, presence);
  return presence;
}

/** A socket of its own for each host, of which a process may have several. It does not keep the process alive. */
export async function openPresence(home: string): Promise<Presence> {
  const socketPath = join(ensureSocketFolder(home), `${randomId()}.sock`);
  const clients = new Set<Socket>();
  const server = createServer((socket) => {
    clients.add(socket);
    socket.on("error", () => {}).once("close", () => clients.delete(socket));
    socket.once("data", (first) => {
      socket.pause().unshift(first);
      if (presence.onClient) presence.onClient(socket);
      else socket.destroy();
    });
  });
  const presence: Presence = {
    socketPath,
    close() {
      server.close();
      socketPaths.delete(socketPath);
      if (socketPaths.size === 0) process.off("exit", removeSockets);
      for (const client of clients) client.destroy();
    },
  };
  await once(server.listen(socketPath).unref(), "listening");
  chmodSync(socketPath, 0o600);
  if (socketPaths.size === 0) process.once("exit", removeSockets);
  socketPaths.add(socketPath);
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
