import type { FaultData } from "../core/fault.ts";
import type { Crew } from "./crew.ts";
import type { Activity } from "./events.ts";

export interface TaskStage {
  id: string;
  label: string;
  activity: Activity;
}

/** A session or a batch while a host holds it. An `id` is its own, or that of one of its agents. */
export interface Resident {
  readonly crew: Crew;
  /** While it has work under way, it stays even with no client attached. */
  readonly isBusy: boolean;
  /** Resolves when it has none. */
  idle(): Promise<void>;
  send(id: string, text: string): Promise<void>;
  /** Resolves when the work has stopped, resumably. */
  cancel(id: string): Promise<void>;
  /** Its tasks that are being set up, checked or committed, which their agents know nothing of. */
  betweenTurns?(): TaskStage[];
  /** Its crew's concurrency has changed. */
  onResized?(): void;
  /** Stops all its work, queued work included, resumably. */
  stop(reason: FaultData): Promise<void>;
}
