// Three batches, each made slow in one way. The test checks the advice, and the benchmark follows it.
import { jsonl, obedient } from "../batch/obedient.ts";
import { says } from "../support/model-server.ts";
import { tokenBucket } from "../traffic/limiters.ts";

const after = <T>(ms: number, answer: T) => new Promise<T>((done) => setTimeout(done, ms, answer));
const tasksOf = (count: number, prompt: string) =>
  jsonl(Array.from({ length: count }, (_, at) => ({ id: `t${at}`, prompt })));

/** `scale` multiplies the number of tasks. */
export const slowRuns = (scale = 1) => ({
  "task slots": {
    tasks: tasksOf(8 * scale, "Answer."),
    settings: { concurrency: { tasks: 2 } },
    script: () => () => after(700, says("Done.")),
  },
  "the unsafe pool": {
    tasks: tasksOf(12 * scale, "$ sleep 0.6 && touch made"),
    settings: { concurrency: { unsafeTools: 2 } },
    script: () => obedient,
  },
  "the rate limit": {
    // More tasks than slots, so that the queue for those is there to be blamed wrongly.
    tasks: tasksOf(18 * scale, "Answer."),
    settings: { concurrency: { tasks: 8 } },
    script() {
      const limiter = tokenBucket(3, 1000);
      return () => {
        const waitMs = Math.ceil(limiter.take(performance.now(), 1));
        return waitMs > 0 ? { status: 429, headers: { "retry-after-ms": String(waitMs) } } : after(50, says("Done."));
      };
    },
  },
});
