import { readFileSync } from "node:fs";
import type { Protocol } from "../core/endpoint.ts";
import { packageFile } from "../core/installation.ts";

export interface Preset {
  name: string;
  protocol: Protocol;
  /** What other servers that imitate this provider speak, when that differs. */
  protocolElsewhere?: Protocol;
  baseUrl: string;
  /** A local server has neither variable. */
  apiKeyEnv?: string;
  baseUrlEnv?: string;
  /** The smallest default window of a server that cuts a longer prompt without saying so. */
  contextTokens?: number;
}

export const PRESETS: readonly Preset[] = Object.entries<Omit<Preset, "name">>(
  JSON.parse(readFileSync(packageFile("config/providers.json"), "utf8")),
).map(([name, preset]) => ({ name, ...preset }));

export const presetNamed = (name: string | null | undefined): Preset | undefined =>
  PRESETS.find((preset) => preset.name === name);

/** Variable → the setting that it stands for. */
export const SETTING_VARIABLES = {
  RUNTIME_PROVIDER: "provider",
  RUNTIME_PROTOCOL: "protocol",
  RUNTIME_BASE_URL: "baseUrl",
  RUNTIME_MODEL: "model",
} as const;

export const KEY_VARIABLES: readonly string[] = ["RUNTIME_API_KEY", ...PRESETS.flatMap((p) => p.apiKeyEnv ?? [])];

/** All that is read from the environment to find a model, and so all that a project's `.env` may supply. */
export const MODEL_VARIABLES: readonly string[] = [
  ...Object.keys(SETTING_VARIABLES),
  ...KEY_VARIABLES,
  ...PRESETS.flatMap((preset) => preset.baseUrlEnv ?? []),
];
