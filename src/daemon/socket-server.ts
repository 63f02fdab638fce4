import type { Socket } from "node:net";
import * as z from "zod";
import { Fault, faultData } from "../core/fault.ts";
import { abortable } from "../core/waiting.ts";
import type { HostEvent } from "../orchestrator/events.ts";
import type { Orchestrator } from "../orchestrator/orchestrator.ts";
import { COMMANDS, type CommandName } from "./commands.ts";
import { handle } from "./handlers.ts";
import { type Reply, rpcOver } from "./rpc.ts";
import { Visitor } from "./visitor.ts";

/** A client that stops reading is dropped at this many unsent events. It can attach again and read the journal. */
const MAX_UNSENT_EVENTS = 100_000;
const MAX_FAREWELL_MS = 3000;

export function serveClient(socket: Socket, host: Orchestrator, stopHost?: () => void): void {
  const rpc = rpcOver(socket);
  let outbox: HostEvent[] = [];
  let unsent = 0;

  async function flush(): Promise<void> {
    const events = outbox;
    outbox = [];
    if (events.length === 0 || socket.destroyed) return;
    await rpc.sendNotification("events", { events });
    unsent -= events.length;
  }
  const hangUp = (): void => void socket.destroy();

  const visitor = new Visitor(host, stopHost, (event) => {
    if (++unsent > MAX_UNSENT_EVENTS) hangUp();
    else if (outbox.push(event) === 1) setImmediate(() => flush().catch(hangUp));
  });

  rpc.onRequest(async (name, params): Promise<Reply> => {
    const reply = await carryOut(name, params, visitor).then(
      (value) => ({ value }),
      (error) => ({ fault: faultData(error) }),
    );
    flush().catch(hangUp);
    return reply;
  });

  /** A client takes messages in order, so whatever it replies to this one, it has had the last results. */
  async function farewell(): Promise<unknown> {
    await new Promise(setImmediate);
    const heard = flush().then(() => rpc.sendRequest("farewell"));
    return abortable(heard, AbortSignal.timeout(MAX_FAREWELL_MS)).catch(() => {});
  }
  host.farewells.add(farewell);

  socket.once("close", () => {
    host.farewells.delete(farewell);
    rpc.dispose();
    void visitor.leave();
  });
  rpc.listen();
  socket.resume();
}

const isCommand = (name: string): name is CommandName => Object.hasOwn(COMMANDS, name);

async function carryOut(name: string, params: unknown, visitor: Visitor): Promise<unknown> {
  const remedy = "Use a client of the same version as the host.";
  if (!isCommand(name)) throw new Fault("bad_usage", `The host has no command "${name}".`, { remedy });
  const parsed = COMMANDS[name].safeParse(params);
  if (!parsed.success)
    throw new Fault("bad_usage", `Bad "${name}" command: ${z.prettifyError(parsed.error)}.`, { remedy });
  return handle(name, parsed.data, visitor);
}
