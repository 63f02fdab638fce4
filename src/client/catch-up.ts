// Joining work under way. On attaching, a host says where its journal ends and sends every later event. A client that
// reads the journal that far, while those events wait, sees everything once and in order.
import { EventEmitter } from "eventemitter3";
import { crewOf, isWithin } from "../core/ids.ts";
import type { Connection } from "../daemon/connection.ts";
import type { Attached } from "../daemon/visitor.ts";
import { journalFile } from "../journal/format.ts";
import type { JournalRecord } from "../journal/records.ts";
import { scanJournal } from "../journal/scan.ts";
import type { HostEvent } from "../orchestrator/events.ts";

export interface HoldableConnection extends Connection {
  /** Events, and the loss of the host, wait until every hold is released. Hold first: they may overtake a reply. */
  hold(): () => void;
}

/** A line of its own over `shared`. Closing it ends its events, and leaves `shared` open. */
export function holdable(shared: Connection): HoldableConnection {
  const events: Connection["events"] = new EventEmitter();
  const waiting: (() => void)[] = [];
  let holds = 0;
  const pass = (emit: () => void): unknown => (holds > 0 ? waiting.push(emit) : emit());
  const onEvent = (event: HostEvent): unknown => pass(() => events.emit("event", event));
  const onLost = (): unknown => pass(() => events.emit("lost"));
  shared.events.on("event", onEvent).on("lost", onLost);
  return {
    ...shared,
    events,
    hold() {
      holds++;
      return () => {
        // Still held meanwhile, since an event that a listener causes must not overtake those that wait.
        while (holds === 1 && waiting.length > 0) for (const emit of waiting.splice(0)) emit();
        holds--;
      };
    },
    close: async () => void shared.events.off("event", onEvent).off("lost", onLost),
  };
}

/** Visits what an agent, and all below it, had recorded when the client attached. */
export async function readMissed(
  home: string,
  { id, journalBytes }: Attached,
  visit: (record: JournalRecord) => void,
): Promise<void> {
  if (journalBytes === 0) return;
  const agents = (agent: string): boolean => isWithin(agent, id);
  const options = { agents, maxBytes: journalBytes };
  await scanJournal(journalFile(home, crewOf(id)), (record) => agents(record.agent) && visit(record), options);
}
