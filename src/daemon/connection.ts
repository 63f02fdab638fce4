import type { EventEmitter } from "eventemitter3";
import type { HostEvent } from "../orchestrator/events.ts";
import type { CommandName, Params } from "./commands.ts";
import type { Result } from "./handlers.ts";

/** A client's line to a host: commands go down and events come up, the same over a socket as in process. */
export interface Connection {
  /** Rejects with the host's `Fault`. The events that a command caused arrive before its result. */
  call<Name extends CommandName>(name: Name, params: Params<Name>): Promise<Result<Name>>;
  /** `lost` means that the host went away. */
  readonly events: EventEmitter<{ event: [HostEvent]; lost: [] }>;
  /** The host is this process, so its work cannot outlive the connection. */
  readonly isInProcess: boolean;
  /** Leaves a daemon's work running. A host in this process finishes what other clients gave it, then stops. */
  close(): Promise<void>;
}
