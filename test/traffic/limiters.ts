/** The ways in which providers count. Each takes a request's cost if it may, and otherwise says how long to wait. */
export interface Limiter {
  limit: number;
  /** 0 when the request is served. */
  take(now: number, cost: number): number;
  /** What rate-limit headers would say. */
  state(now: number): { limit: number; remaining: number; resetMs: number };
}

export function tokenBucket(limit: number, periodMs: number): Limiter {
  let [used, at] = [0, 0];
  const msFor = (amount: number) => (amount * periodMs) / self.limit;
  const refill = (now: number) => {
    used = Math.max(0, Math.min(used, self.limit) - (now - at) / msFor(1));
    at = now;
  };
  const self: Limiter = {
    limit,
    take(now, cost) {
      refill(now);
      if (used + cost > self.limit) return msFor(used + cost - self.limit);
      used += cost;
      return 0;
    },
    state(now) {
      refill(now);
      return { limit: self.limit, remaining: Math.floor(self.limit - used), resetMs: msFor(used) };
    },
  };
  return self;
}

/** A limiter that counts what it served until `expiry` of the time at which it did. */
function counting(limit: number, expiry: (now: number) => number): Limiter {
  let served: { until: number; cost: number }[] = [];
  const remaining = (now: number) => {
    served = served.filter(({ until }) => until > now);
    return served.reduce((left, { cost }) => left - cost, self.limit);
  };
  const self: Limiter = {
    limit,
    take(now, cost) {
      let lacking = cost - remaining(now);
      if (lacking <= 0) {
        served.push({ until: expiry(now), cost });
        return 0;
      }
      const enough = served.find((entry) => {
        lacking -= entry.cost;
        return lacking <= 0;
      });
      return (enough?.until ?? expiry(now)) - now;
    },
    state: (now) => ({
      limit: self.limit,
      remaining: Math.max(0, remaining(now)),
      resetMs: (served.at(-1)?.until ?? now) - now,
    }),
  };
  return self;
}

export const slidingWindow = (limit: number, periodMs: number) => counting(limit, (now) => now + periodMs);

export const fixedWindow = (limit: number, periodMs: number) =>
  counting(limit, (now) => (Math.floor(now / periodMs) + 1) * periodMs);
