// Finding the host that a command should talk to.
import { Fault } from "../core/fault.ts";
import { stateFolder } from "../core/home.ts";
import { crewOf } from "../core/ids.ts";
import { version } from "../core/installation.ts";
import type { Connection } from "../daemon/connection.ts";
import { DAEMON_CLAIM } from "../daemon/daemon-claim.ts";
import type { ClientContext } from "../settings/client-context.ts";
import { allOwners, findOwner, type Owner } from "../state/claims.ts";

export const findDaemon = (home: string): Promise<Owner | undefined> => findOwner(home, DAEMON_CLAIM);

/** For `status` and `stop`, which every version understands. */
export const connectToAnyVersion = async (owner: Owner): Promise<Connection> =>
  (await import("./socket-connection.ts")).connectOverSocket(owner);

export async function connectTo(owner: Owner): Promise<Connection> {
  const connection = await connectToAnyVersion(owner);
  const theirs = await connection.call("hello", {});
  if (theirs.version === version()) return connection;
  await connection.close();
  throw new Fault(
    "daemon_unavailable",
    `Process ${owner.pid} runs version ${theirs.version}, and this is ${version()}.`,
    {
      remedy: "Run `runtime stop`, which leaves all work resumable, then try again.",
    },
  );
}

/** The host that holds a session, a batch or one of their agents, if any does. */
export async function connectToOwner(home: string, id: string): Promise<Connection | undefined> {
  const owner = await findOwner(home, crewOf(id));
  return owner && connectTo(owner);
}

/** The daemon, and every `run` or `batch` that hosts its own work. */
export async function connectToAllHosts(home: string): Promise<Connection[]> {
  const owners = (await allOwners(home)).filter(({ name }) => name === DAEMON_CLAIM || /^[sb]-/.test(name));
  return Promise.all([...new Map(owners.map((owner) => [owner.socketPath, owner])).values()].map(connectTo));
}

/** The daemon when one runs; otherwise this process becomes the host, and leaves nothing running. */
export async function connectOrHost(context: ClientContext): Promise<Connection> {
  const home = stateFolder(context.env);
  const daemon = await findDaemon(home);
  if (daemon) return connectTo(daemon);
  const [{ hostInProcess }, { loadSettings }] = await Promise.all([
    import("../daemon/host.ts"),
    import("../settings/load.ts"),
  ]);
  return hostInProcess(home, loadSettings(context, home).settings.concurrency);
}
