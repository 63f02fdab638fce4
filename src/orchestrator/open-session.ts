import { randomId } from "../core/ids.ts";
import { loadRecording } from "../journal/recording.ts";
import { titleOf } from "../journal/session-index.ts";
import type { ClientContext } from "../settings/client-context.ts";
import type { CustomTool } from "../tools/custom-tool.ts";
import { Crew } from "./crew.ts";
import type { Hold, Orchestrator } from "./orchestrator.ts";
import { Session } from "./session.ts";

export interface SessionOptions {
  context: ClientContext;
  /** An existing session; without it, a new one. */
  id?: string;
  /** A journal to take the model's replies from. */
  replay?: string;
  /** Only a client in the host's own process can give these. */
  tools?: readonly CustomTool[];
  canAnswer?: boolean;
}

export function holdSession(
  host: Orchestrator,
  { context, id = `s-${randomId()}`, replay, tools, canAnswer }: SessionOptions,
): Promise<Hold<Session>> {
  return host.hold(id, async (onIdle) => {
    let title: string | undefined;
    const crew = await Crew.open(host, {
      id,
      isInteractive: true,
      context,
      tools,
      canAnswer,
      recording: replay === undefined ? undefined : await loadRecording(replay, host.home),
      onStored(record) {
        if (record.type === "turn.started") title ??= titleOf(record.text);
      },
    });
    return new Session(crew, title, onIdle);
  });
}
