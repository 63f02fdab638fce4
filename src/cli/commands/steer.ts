import { connectToOwner } from "../../client/connect.ts";
import { projectOf, resolveId } from "../../client/stored.ts";
import { Fault } from "../../core/fault.ts";
import { stateFolder } from "../../core/home.ts";
import type { Connection } from "../../daemon/connection.ts";
import { print, printJson } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";

async function reach(typedId: string, flags: SharedFlags): Promise<{ id: string; connection: Connection }> {
  const home = stateFolder(process.env);
  const id = await resolveId(typedId, clientContext(flags));
  const connection = await connectToOwner(home, id);
  if (connection) return { id, connection };
  await projectOf(home, id);
  throw new Fault("not_found", `${typedId} is not running.`, {
    remedy: "Go on with a session by `runtime run --resume ID`, and with a batch by running its command again.",
  });
}

export async function send(typedId: string, text: string, flags: SharedFlags): Promise<void> {
  if (!text.trim()) throw new Fault("bad_usage", "The message is empty.", { remedy: "Give some text to send." });
  const { id, connection } = await reach(typedId, flags);
  await connection.call("send", { id, text });
  if (flags.json) printJson({ sent: id });
  else print(`Sent to ${typedId}. The model sees it at its next step.`);
}

export async function cancel(typedId: string, flags: SharedFlags): Promise<void> {
  const { id, connection } = await reach(typedId, flags);
  await connection.call("cancel", { id }).catch((error) => {
    // A `run` or `batch` that hosts its own work leaves as soon as that is cancelled.
    if (!(error instanceof Fault && error.code === "daemon_unavailable")) throw error;
  });
  if (flags.json) printJson({ cancelled: id });
  else print(`Cancelled ${typedId}.`);
}

export async function setPaused(typedId: string, isPaused: boolean, flags: SharedFlags): Promise<void> {
  const { id, connection } = await reach(typedId, flags);
  await connection.call("batch.pause", { id, isPaused });
  if (flags.json) printJson({ [isPaused ? "paused" : "resumed"]: id });
  else print(isPaused ? `Paused ${typedId}. Requests and commands under way will finish.` : `Resumed ${typedId}.`);
}
