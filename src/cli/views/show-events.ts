import type { SessionClient } from "../../client/session-client.ts";
import type { Attached } from "../../daemon/visitor.ts";
import type { HostEvent } from "../../orchestrator/events.ts";
import { print, printJson, report } from "../output.ts";
import { closingLines, Progress } from "./progress.ts";

/** Each event as a JSON line; or answers on stdout and progress on stderr. */
export function eventPrinter(attached: Attached, isJson: boolean | undefined): (event: HostEvent) => void {
  if (isJson) {
    return (event) => {
      printJson(event);
      if (event.type === "result" && event.error) report(`runtime: ${event.error}`);
    };
  }
  const progress = new Progress(attached);
  return (event) => {
    const lines = event.type === "result" ? closingLines(event) : progress.linesFor(event);
    if (event.type === "result" && event.answer) print(event.answer);
    if (lines.length > 0) report(lines.join("\n"));
  };
}

/**
 * Prints what a session says from now on, starting with its notices and the questions that wait. A client that wants
 * only its own turn's result, not those of others on the same session, prints it with the function returned.
 */
export function showEvents(
  session: SessionClient,
  isJson: boolean | undefined,
  { showsResults } = { showsResults: true },
): (event: HostEvent) => void {
  const { connection, opened, id } = session;
  const show = eventPrinter(opened, isJson);
  if (isJson) printJson({ type: "session.opened", sessionId: id, model: opened.model, mode: opened.mode });
  for (const event of session.openingEvents) show(event);
  connection.events.on("event", (event) => (showsResults || event.type !== "result") && show(event));
  return show;
}
