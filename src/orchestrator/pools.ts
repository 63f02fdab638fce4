import pLimit, { type LimitFunction } from "p-limit";

export type Release = () => void;

/** Takes a slot of each limit in turn. An abort while queued rejects at once, and gives back what was taken. */
export async function acquire(
  limits: readonly (LimitFunction | undefined)[],
  signal: AbortSignal,
  onWait: () => void,
): Promise<Release> {
  const held: Release[] = [];
  const release = (): void => {
    for (const giveBack of held.splice(0)) giveBack();
  };
  try {
    for (const limit of limits) if (limit) held.push(await slotOf(limit, signal, onWait));
    return release;
  } catch (error) {
    release();
    throw error;
  }
}

function slotOf(limit: LimitFunction, signal: AbortSignal, onWait: () => void): Promise<Release> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(signal.reason);
    if (signal.aborted) return giveUp();
    const isFull = limit.activeCount >= limit.concurrency;
    if (isFull) {
      onWait();
      signal.addEventListener("abort", giveUp, { once: true });
    }
    void limit(() => {
      if (isFull) signal.removeEventListener("abort", giveUp);
      return signal.aborted ? giveUp() : new Promise<void>((release) => resolve(release));
    });
  });
}

export interface PoolUse {
  limit: number;
  active: number;
  queued: number;
}

/** Slots for tool calls, shared by all agents of a host. */
export class Pool {
  private readonly all: LimitFunction;
  /** Batches pass through this first, so that they leave slots free and never queue ahead of a person. */
  private readonly batches: LimitFunction;

  constructor(
    size: number,
    private readonly servesSessions: boolean,
  ) {
    this.all = pLimit(size);
    this.batches = pLimit(size);
    this.resize(size);
  }

  /** Running calls go on; a smaller size takes hold as they end. */
  resize(size: number): void {
    this.all.concurrency = size;
    this.batches.concurrency = this.servesSessions ? Math.max(1, size - Math.ceil(size / 8)) : size;
  }

  limitsFor(isInteractive: boolean): LimitFunction[] {
    return isInteractive || !this.servesSessions ? [this.all] : [this.batches, this.all];
  }

  snapshot(): PoolUse {
    const { concurrency: limit, activeCount: active, pendingCount } = this.all;
    return { limit, active, queued: pendingCount + this.batches.pendingCount };
  }
}
