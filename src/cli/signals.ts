import type { Connection } from "../daemon/connection.ts";
import { INTERRUPTED_STATUS } from "./exit-status.ts";

/**
 * Ctrl-C cancels the work, resumably, and a second one leaves at once. SIGTERM or a closed terminal only disconnects
 * from a daemon or a queue; work that this process hosts cannot go on without it, and is cancelled too.
 */
export function cancelOnSignal(connection: Pick<Connection, "isInProcess">, cancel: () => Promise<unknown>): void {
  let isCancelling = false;
  for (const signal of connection.isInProcess ? ["SIGINT", "SIGTERM", "SIGHUP"] : ["SIGINT"]) {
    process.on(signal, () => {
      if (isCancelling) process.exit(INTERRUPTED_STATUS);
      isCancelling = true;
      cancel().catch(() => process.exit(INTERRUPTED_STATUS));
    });
  }
}
