interface Waiter<Ask, Grant> {
  ask: Ask;
  grant(value: Grant): void;
  reject(reason: unknown): void;
}

/** First come, first served. Whoever aborts leaves at once, and `onLeave` lets the owner look at the next. */
export class Line<Ask, Grant> {
  private readonly waiters = new Set<Waiter<Ask, Grant>>();
  private readonly onLeave: () => void;

  constructor(onLeave: () => void) {
    this.onLeave = onLeave;
  }

  get size(): number {
    return this.waiters.size;
  }

  /** Granting or rejecting a waiter takes it out of the line. */
  get first(): Waiter<Ask, Grant> | undefined {
    return this.waiters.values().next().value;
  }

  join(ask: Ask, signal: AbortSignal): Promise<Grant> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leaving =
        <T>(end: (value: T) => void) =>
        (value: T): void => {
          this.waiters.delete(waiter);
          signal.removeEventListener("abort", onAbort);
          end(value);
        };
      const waiter: Waiter<Ask, Grant> = { ask, grant: leaving(resolve), reject: leaving(reject) };
      const onAbort = (): void => {
        waiter.reject(signal.reason);
        this.onLeave();
      };
      signal.addEventListener("abort", onAbort);
      this.waiters.add(waiter);
    });
  }

  rejectAll(reason: unknown): void {
    for (const waiter of this.waiters) waiter.reject(reason);
  }
}
