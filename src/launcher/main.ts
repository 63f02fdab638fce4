// The launcher process. Starting a command costs in line with the size of the process that forks, so this one stays tiny.
import { LaunchedCommand } from "./launched-command.ts";
import { CANCEL_GRACE_MS } from "./process-family.ts";
import type { Order, Report } from "./protocol.ts";

const SWEEP_MS = 1000;

const commands = new Map<number, LaunchedCommand>();
let isSweepDue = false;

function send(report: Report, onSent = (): void => {}): void {
  if (report.type === "exited" && !report.isGone) sweepSoon();
  else if (report.type === "exited" || report.type === "gone" || report.type === "failed") commands.delete(report.id);
  // With a callback, a closed pipe is not an uncaught error.
  process.send?.(report, undefined, undefined, onSent);
}

/** Watches commands that may have left processes behind, for as long as there are any. */
function sweepSoon(): void {
  if (isSweepDue) return;
  isSweepDue = true;
  setTimeout(async () => {
    await Promise.all([...commands.values()].map((command) => command.sweep()));
    isSweepDue = false;
    if ([...commands.values()].some(({ isLingering }) => isLingering)) sweepSoon();
  }, SWEEP_MS);
}

async function leave(): Promise<void> {
  await Promise.all([...commands.values()].map((command) => command.end(CANCEL_GRACE_MS)));
  process.exit(0);
}

process.on("message", (order: Order) => {
  switch (order.type) {
    case "start":
      return void commands.set(order.id, new LaunchedCommand(order, send));
    case "write":
      return commands.get(order.id)?.write(order.text);
    case "take":
      return commands.get(order.id)?.take();
    case "end":
      return void commands.get(order.id)?.end(CANCEL_GRACE_MS);
  }
});
// The pipe closes however the orchestrator ends, SIGKILL included.
process.on("disconnect", leave);
// Whatever signals both processes at once leaves nobody else to clean up.
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, leave);
