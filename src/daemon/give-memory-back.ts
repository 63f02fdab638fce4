import type { Orchestrator } from "../orchestrator/orchestrator.ts";

const QUIET_MS = 3000;
/** Several times what an idle daemon needs. */
const ROOMY_HEAP_BYTES = 48 * 2 ** 20;

/** V8 collects as it allocates, so an idle daemon would keep what a big batch left behind. */
export function giveMemoryBack(host: Orchestrator): void {
  async function collect(): Promise<void> {
    if (process.memoryUsage().heapTotal < ROOMY_HEAP_BYTES) return;
    if (host.residents().some(({ isBusy }) => isBusy)) return void timer.refresh();
    // This opens no port. `gc()` needs a V8 flag, which would invalidate the code caches, and shrinks the heap less.
    const session = new (await import("node:inspector/promises")).Session();
    session.connect();
    await session.post("HeapProfiler.collectGarbage").finally(() => session.disconnect());
  }
  const timer = setTimeout(collect, QUIET_MS).unref();
  host.onClosed = () => timer.refresh();
}
