// Finding the host that a command should talk to.
import { Fault } from "../core/fault.ts";
import { stateFolder } from "../core/home.ts";
import { crewOf } from "../core/ids.ts";
import { version } from "../core/installation.ts";
import { abortable } from "../core/waiting.ts";
import type { Connection } from "../daemon/connection.ts";
import { DAEMON_CLAIM } from "../daemon/daemon-claim.ts";
import type { ClientContext } from "../settings/client-context.ts";
import { allOwners, findOwner, type Owner } from "../state/claims.ts";

const MAX_SILENCE_MS = 30_000;

export const findDaemon = (home: string): Promise<Owner | undefined> => findOwner(home, DAEMON_CLAIM);

/** For `status` and `stop`, which every version understands. */
export async function connectToAnyVersion(owner: Owner): Promise<{ connection: Connection; version: string }> {
  const connection = await (await import("./socket-connection.ts")).connectOverSocket(owner);
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(silent(owner)), MAX_SILENCE_MS);
  try {
    return { ...(await abortable(connection.call("hello", {}), silence.signal)), connection };
  } catch (error) {
    await connection.close();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

const silent = ({ pid }: Owner): Fault =>
  new Fault("busy", `The host, process ${pid}, does not answer.`, {
    remedy: "If it is suspended, as by Ctrl-Z, resume it. Otherwise end it: its work can be resumed.",
  });

export async function connectTo(owner: Owner): Promise<Connection> {
  const { connection, version: theirs } = await connectToAnyVersion(owner);
  if (theirs === version()) return connection;
  await connection.close();
  throw new Fault("version_mismatch", `Process ${owner.pid} runs version ${theirs}, and this is ${version()}.`, {
    remedy: "Run `runtime stop`, which leaves all work resumable, then try again.",
  });
}

/** A host may end at any moment, and is then simply not listed. */
export function unlessGone(error: unknown): [] {
  if (error instanceof Fault && (error.code === "daemon_unavailable" || error.code === "not_found")) return [];
  throw error;
}

/** The host that holds a session, a batch or one of their agents, if any does. */
export async function connectToOwner(home: string, id: string): Promise<Connection | undefined> {
  const owner = await findOwner(home, crewOf(id));
  return owner && connectTo(owner);
}

/** The daemon, and every `run` or `batch` that hosts its own work. */
export async function connectToAllHosts(home: string): Promise<Connection[]> {
  const owners = (await allOwners(home)).filter(({ name }) => name === DAEMON_CLAIM || /^[sb]-/.test(name));
  const hosts = new Map(owners.map((owner) => [owner.socketPath, owner]));
  return (await Promise.all([...hosts.values()].map((host) => connectTo(host).catch(unlessGone)))).flat();
}

/** The daemon when one runs; otherwise this process becomes the host, and leaves nothing running. */
export async function connectOrHost(context: ClientContext): Promise<Connection> {
  const home = stateFolder(context.env);
  const daemon = await findDaemon(home);
  if (daemon) return connectTo(daemon);
  const [{ hostInProcess }, { dropKeysFromProcess, loadSettings }] = await Promise.all([
    import("../daemon/host.ts"),
    import("../settings/load.ts"),
  ]);
  const loaded = loadSettings(context, home);
  dropKeysFromProcess(loaded);
  return hostInProcess(home, loaded.settings.concurrency);
}
