import type { SessionConfigOption, SessionModeState } from "@agentclientprotocol/sdk";
import type { Mode } from "../settings/schema.ts";

const MODES: Record<Mode, { name: string; description: string }> = {
  ask: { name: "Ask", description: "Reading inside the project is free, and the rest asks." },
  edits: { name: "Edits", description: "Edits inside the project are free too." },
  plan: { name: "Plan", description: "Nothing changes." },
  auto: { name: "Auto", description: "Edits are free, and commands run unasked inside the sandbox." },
  bypass: { name: "Bypass", description: "Nothing asks, and there is no sandbox. Deny rules still hold." },
};

export const MODE_OPTION = "mode";

export interface Modes {
  modes: SessionModeState;
  configOptions: SessionConfigOption[];
}

/** In both of the protocol's forms: editors that know config options pass over `modes`. */
export function modesWith(current: Mode): Modes {
  const availableModes = Object.entries(MODES).map(([id, mode]) => ({ id, ...mode }));
  const options = availableModes.map(({ id, ...mode }) => ({ value: id, ...mode }));
  return {
    modes: { currentModeId: current, availableModes },
    configOptions: [
      { id: MODE_OPTION, name: "Mode", category: "mode", type: "select", currentValue: current, options },
    ],
  };
}
