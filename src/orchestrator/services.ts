import type { Launcher } from "../launcher/launcher.ts";
import type { Settings } from "../settings/schema.ts";
import type { Presence } from "../state/presence.ts";
import type { Supervisor } from "../workers/supervisor.ts";
import type { Inbox } from "./calls/inbox.ts";
import type { Pool } from "./pools.ts";
import type { ModelTraffic } from "./traffic/traffic.ts";

/** What all sessions and batches of one host share. */
export interface Services {
  readonly home: string;
  readonly presence: Presence;
  /** The settings that size the rest. */
  readonly concurrency: Settings["concurrency"];
  readonly pools: Record<"safeTools" | "unsafeTools", Pool>;
  readonly traffic: ModelTraffic;
  readonly workers: Supervisor;
  readonly launcher: Launcher;
  readonly inbox: Inbox;
  /** For trouble in the host itself. */
  readonly log: (text: string) => void;
}
