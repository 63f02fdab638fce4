import { Fault } from "../../core/fault.ts";
import { maskedText } from "../../core/text.ts";
import type { Reply } from "../../hooks/reply.ts";
import { type Subject, selectHooks } from "../../hooks/select.ts";
import { journalFile } from "../../journal/format.ts";
import type { HookEvent } from "../../settings/hook-settings.ts";
import type { Agent } from "../agent.ts";
import type { Release } from "../pools.ts";

/** With a subject, only those that match it count. */
export function hasHooks(agent: Agent, event: HookEvent, subject?: Subject): boolean {
  const { hooks } = agent.crew.setup.settings;
  return Boolean(hooks[event]?.length) && (!subject || selectHooks(hooks, event, subject, agent).length > 0);
}

export const stoppedByHook = (message: string, remedy = ""): Fault => new Fault("hook_stopped", message, { remedy });

export const because = ({ reason }: Pick<Reply, "reason">): string => (reason ? `: ${reason}` : ".");

/** Marks text for the model as a hook's, and not the user's or a tool's. */
export const hookText = (event: HookEvent, text: string): string => `<hook event="${event}">\n${text}\n</hook>`;

/** Runs the hooks that match, in one slot and on the agent's clock. Undefined when none does. */
export async function fireHooks(
  agent: Agent,
  event: HookEvent,
  subject: Subject,
  fields: Record<string, unknown>,
  signal: AbortSignal,
): Promise<Reply | undefined> {
  const { crew, id, placement, state } = agent;
  const hooks = selectHooks(crew.setup.settings.hooks, event, subject, agent);
  if (hooks.length === 0) return undefined;
  const { runHooks } = await import("../../hooks/run.ts");
  // A hook at the end is often a test run. The others are short, and must not queue behind builds.
  const pool = event.endsWith("Stop") ? "unsafeTools" : "safeTools";
  const watch = agent.stopwatch();
  let release: Release | undefined;
  try {
    release = await crew.slot(pool, signal, () => watch.waitFor(pool));
    watch.begin("tool", hooks.find((hook) => hook.statusMessage)?.statusMessage ?? `${event} hook`);
    const mask = (text: string): string => maskedText(text, crew.setup.loaded.secrets);
    const notify = (text: string): void => agent.notify(mask(text));
    const common = {
      session_id: crew.history.lineage(id).at(-1)?.id,
      transcript_path: journalFile(crew.services.home, crew.id),
      ...(placement.parent && { agent_id: id, agent_type: state.started.agentType }),
    };
    const occasion = { event, caller: agent, loaded: crew.setup.loaded, signal, mask, notify };
    return await agent.clock.during(() => runHooks(hooks, { ...occasion, fields: { ...common, ...fields } }));
  } finally {
    release?.();
    agent.recordTime([watch]);
  }
}
