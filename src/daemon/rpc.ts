import type { Socket } from "node:net";
import {
  createMessageConnection,
  type MessageConnection,
  SocketMessageReader,
  SocketMessageWriter,
} from "vscode-jsonrpc/node";
import type { FaultData } from "../core/fault.ts";

/** A fault travels as data, so that it keeps its code and remedy. */
export type Reply = { value: unknown } | { fault: FaultData };

export function rpcOver(socket: Socket): MessageConnection {
  const reader = new SocketMessageReader(socket);
  // Its timer for half-received messages would repeat for ever after a peer died in the middle of one.
  reader.partialMessageTimeout = 0;
  return createMessageConnection(reader, new SocketMessageWriter(socket));
}
