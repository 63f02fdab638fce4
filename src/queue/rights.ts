// Which settings go with a job, and what a worker makes of them.
import type { ClientContext } from "../settings/client-context.ts";
import { applyEntries, type Entry, keyOf } from "../settings/entries.ts";
import { checkedLayer } from "../settings/layer.ts";
import type { LoadedSettings } from "../settings/load.ts";
import type { Mode } from "../settings/schema.ts";
import { widens } from "../settings/trust.ts";
import type { Rules } from "./messages.ts";

/** None of these can hold a key, name an address or start a program. */
const TRAVELLING =
  /^(mode|model|maxOutputTokens|temperature|reasoningEffort|permissions\.(ask|deny)|tools\.enabled|(limits|context|agentModels)\..+)$/;

/**
 * These modes have no sandbox, so taking one from a job would let what an `auto` worker allows out of it. The worker
 * keeps its mode, and asks about what theirs would.
 */
const AS_RULES: Partial<Record<string, string[]>> = { edits: ["Bash"], ask: ["Bash", "Edit", "Write"] };

export const settingsToSend = ({ sources }: LoadedSettings, mode: Mode): Rules["settings"] => {
  const given = sources.filter((entry) => TRAVELLING.test(keyOf(entry)));
  // A mode that nobody chose is no request to narrow.
  return given.map(({ path, value }) => ({ path: [...path], value: path[0] === "mode" ? mode : value }));
};

/** The worker's flags, with whatever in a job's settings narrows them. `ignored` names the rest. */
export function narrowed(
  { context, sources }: LoadedSettings,
  mode: Mode,
  sent: Rules["settings"],
): { flags: ClientContext["flags"]; ignored: string[] } {
  const source = "the batch's settings";
  // Always given, so that not even the repository's own settings can change it.
  const ownMode: Entry = { path: ["mode"], value: mode, source };
  const own = [...sources, ownMode];
  const asked = checkedLayer(
    applyEntries(
      {},
      sent.map((entry) => ({ ...entry, source })),
    ),
    source,
  );
  const refused = asked.filter((entry) => !TRAVELLING.test(keyOf(entry)) || widens(entry, own));
  const taken = asked
    .filter((entry) => !refused.includes(entry))
    .map((entry) => {
      const rules = mode === "auto" && keyOf(entry) === "mode" && AS_RULES[String(entry.value)];
      return rules ? { path: ["permissions", "ask"], value: rules, source } : entry;
    });
  return { flags: applyEntries(context.flags, [ownMode, ...taken]), ignored: refused.map(keyOf) };
}
