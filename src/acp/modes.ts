import type { SessionConfigOption, SessionModeState } from "@agentclientprotocol/sdk";
import { MODE_SUMMARIES } from "../client/mode-summaries.ts";
import type { Mode } from "../settings/schema.ts";

const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const MODE_OPTION = "mode";

export interface Modes {
  modes: SessionModeState;
  configOptions: SessionConfigOption[];
}

/** In both of the protocol's forms: editors that know config options pass over `modes`. */
export function modesWith(current: Mode): Modes {
  const availableModes = Object.entries(MODE_SUMMARIES).map(([id, summary]) => ({
    id,
    name: capitalised(id),
    description: capitalised(summary),
  }));
  const options = availableModes.map(({ id, ...mode }) => ({ value: id, ...mode }));
  return {
    modes: { currentModeId: current, availableModes },
    configOptions: [
      { id: MODE_OPTION, name: "Mode", category: "mode", type: "select", currentValue: current, options },
    ],
  };
}
