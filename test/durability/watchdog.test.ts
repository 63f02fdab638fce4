import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { expect, test, vi } from "vitest";
import { HEARTBEAT_MS, Watchdog } from "../../src/workers/watchdog.ts";

test("a thread that no longer reports is ended, and one that does is left alone", async () => {
  const [stuck, healthy] = ["for (;;);", "setInterval(() => {}, 1000)"].map((code) => new Worker(code, { eval: true }));
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const watchdog = new Watchdog(() => [stuck, healthy]);
  const endsHealthy = vi.spyOn(healthy, "terminate");
  watchdog.start();
  for (let beat = 0; beat < 20; beat++) {
    vi.advanceTimersByTime(HEARTBEAT_MS);
    watchdog.heard({ aliveThreadId: healthy.threadId });
  }
  watchdog.stop();
  vi.useRealTimers();
  await once(stuck, "exit");
  expect(endsHealthy).not.toHaveBeenCalled();
  await healthy.terminate();
});
