import { Fault, type FaultData } from "../core/fault.ts";
import { crewOf } from "../core/ids.ts";
import { printable } from "../core/text.ts";
import { Launcher } from "../launcher/launcher.ts";
import type { Settings } from "../settings/schema.ts";
import type { Presence } from "../state/presence.ts";
import { Supervisor } from "../workers/supervisor.ts";
import { Inbox } from "./calls/inbox.ts";
import type { Crew } from "./crew.ts";
import { Pool } from "./pools.ts";
import type { Resident } from "./resident.ts";
import type { Services } from "./services.ts";
import { ModelTraffic } from "./traffic/traffic.ts";

interface Tenancy {
  opened: Promise<Resident>;
  resident?: Resident;
  /** Clients that are attached, or on their way. */
  holds: number;
  closed?: Promise<void>;
}

/** A resident, kept in memory until `release`. */
export interface Hold<Kind extends Resident = Resident> {
  resident: Kind;
  release(): Promise<void>;
}

/** One host's shared services, and the sessions and batches that it holds. */
export class Orchestrator implements Services {
  readonly pools: Services["pools"];
  readonly traffic: ModelTraffic;
  readonly workers: Supervisor;
  readonly launcher = new Launcher();
  readonly inbox = new Inbox(() => this.crews());
  log = (text: string): void => void process.stderr.write(`${printable(text)}\n`);
  /** One for each client in another process. It resolves when that client has heard all that it was told. */
  readonly farewells = new Set<() => Promise<unknown>>();
  /** A session or batch has left memory. */
  onClosed?: () => void;
  private readonly tenancies = new Map<string, Tenancy>();
  private isStopping = false;

  /** A daemon keeps slots free of batches, for sessions that may come. */
  constructor(
    readonly home: string,
    readonly presence: Presence,
    public concurrency: Settings["concurrency"],
    readonly isDaemon: boolean,
  ) {
    this.pools = {
      safeTools: new Pool(concurrency.safeTools, isDaemon),
      unsafeTools: new Pool(concurrency.unsafeTools, isDaemon),
    };
    this.traffic = new ModelTraffic(concurrency.modelRequests, isDaemon);
    this.workers = new Supervisor(concurrency.workers);
  }

  resize(concurrency: Settings["concurrency"]): void {
    this.concurrency = concurrency;
    this.pools.safeTools.resize(concurrency.safeTools);
    this.pools.unsafeTools.resize(concurrency.unsafeTools);
    this.traffic.resize(concurrency.modelRequests);
    this.workers.resize(concurrency.workers);
  }

  residents(): Resident[] {
    return [...this.tenancies.values()].flatMap(({ resident, closed }) => (resident && !closed ? [resident] : []));
  }

  crews(): Crew[] {
    return this.residents().map(({ crew }) => crew);
  }

  /** The session or batch that an id belongs to, if this host holds it. */
  find(id: string): Resident | undefined {
    const tenancy = this.tenancies.get(crewOf(id));
    return tenancy?.closed ? undefined : tenancy?.resident;
  }

  /**
   * Holds a session or batch, opening it unless this host already has it. It leaves memory, and gives up its claim,
   * once it is neither held nor busy: `open` is given the function to call whenever its work runs out.
   */
  async hold<Kind extends Resident>(id: string, open: (onIdle: () => void) => Promise<Kind>): Promise<Hold<Kind>> {
    while (this.tenancies.get(id)?.closed) await this.tenancies.get(id)?.closed;
    this.requireRunning();
    const tenancy = this.tenancies.get(id) ?? { opened: open(() => void this.closeIfUnused(id)), holds: 0 };
    this.tenancies.set(id, tenancy);
    tenancy.holds++;
    try {
      tenancy.resident = await tenancy.opened;
    } catch (error) {
      if (this.tenancies.get(id) === tenancy) this.tenancies.delete(id);
      throw error;
    }
    // `stop` is about to close what was opened meanwhile, so no work may start on it.
    this.requireRunning();
    const release = (): Promise<void> => {
      tenancy.holds--;
      return this.closeIfUnused(id);
    };
    // An id says which kind it names, so what is held under it is what `open` would have made.
    return { resident: tenancy.resident as Kind, release };
  }

  /** Stops all work in order, leaving it resumable, and ends every thread and process. */
  async stop(reason: FaultData): Promise<void> {
    this.isStopping = true;
    await Promise.allSettled(
      [...this.tenancies].map(async ([id, tenancy]) => {
        const resident = await tenancy.opened;
        if (!tenancy.closed) await resident.stop(reason);
        await this.close(id, tenancy, resident);
      }),
    );
    this.workers.close();
    await Promise.all([this.launcher.close(), ...[...this.farewells].map((farewell) => farewell())]);
  }

  private requireRunning(): void {
    if (this.isStopping) throw new Fault("daemon_unavailable", "The host is stopping.", { remedy: "Try again." });
  }

  private async closeIfUnused(id: string): Promise<void> {
    const tenancy = this.tenancies.get(id);
    if (tenancy?.resident && tenancy.holds === 0 && !tenancy.resident.isBusy)
      await this.close(id, tenancy, tenancy.resident);
  }

  private close(id: string, tenancy: Tenancy, { crew }: Resident): Promise<void> {
    tenancy.closed ??= crew
      .close()
      .catch(() => {})
      .then(() => {
        this.tenancies.delete(id);
        this.onClosed?.();
      });
    return tenancy.closed;
  }
}
