import type { Endpoint, Protocol } from "../core/endpoint.ts";
import { Fault } from "../core/fault.ts";
import { MAX_TIMER_MS } from "../core/waiting.ts";
import { baseUrlProblem, isLoopback, normaliseBaseUrl, originOf } from "./address.ts";
import { type Entry, valueAt } from "./entries.ts";
import type { LoadedSettings } from "./load.ts";
import { PRESETS, type Preset, presetNamed } from "./presets.ts";
import { proxyFor } from "./proxy.ts";

const OWN_KEY = "RUNTIME_API_KEY";
const SET_MODEL = "RUNTIME_MODEL (or pass --model, or run `runtime config set model NAME`)";

/** What trust held back is often the very thing that is missing, so the notices go with the remedy. */
const unusable = ({ notices }: LoadedSettings, message: string, remedy: string): Fault =>
  new Fault("bad_settings", message, { remedy: [remedy, ...notices].join(" ") });

interface Route {
  address: string;
  protocol: Protocol;
  /** The preset in use. */
  chosen: Preset | undefined;
  /** The provider whose own address this is. */
  owner: Preset | undefined;
}

/** Where a model is and how to call it. Throws `bad_settings`, saying what to set, when that is not clear. */
export function resolveEndpoint(loaded: LoadedSettings, model?: string): Endpoint {
  const { settings } = loaded;
  const name = model ?? settings.model;
  const route = routeOf(loaded, name);
  const { address, protocol } = route;
  if (!name) throw unusable(loaded, "No model is configured.", `Set ${SET_MODEL} to a model that ${address} serves.`);
  const apiKeyEnv = keyVariableFor(loaded, route);
  return {
    provider: (route.owner ?? route.chosen)?.name,
    protocol,
    baseUrl: normaliseBaseUrl(address, protocol),
    apiKey: keyIn(loaded, apiKeyEnv, route),
    apiKeyEnv,
    model: name,
    maxOutputTokens: settings.maxOutputTokens,
    temperature: settings.temperature,
    reasoningEffort: settings.reasoningEffort,
    idleMs: Math.min(settings.limits.modelIdleSeconds * 1000, MAX_TIMER_MS),
    proxyUrl: proxyFor(address, loaded.context.env),
  };
}

/** What a preset fills in where settings say null, for showing. Nothing while the provider is unclear. */
export function presetEntries(loaded: LoadedSettings): Entry[] {
  try {
    const route = routeOf(loaded, null);
    const { chosen, protocol, address } = route;
    const filled = { provider: chosen?.name, protocol, baseUrl: address, apiKeyEnv: keyVariableFor(loaded, route) };
    const sourceOf = (key: string): string =>
      (key === "baseUrl" && address !== chosen?.baseUrl && chosen?.baseUrlEnv) ||
      (chosen ? `preset ${chosen.name}` : "default");
    return Object.entries(filled)
      .filter(([key, value]) => value && valueAt(loaded.settings, [key]) === null)
      .map(([key, value]) => ({ path: [key], value, source: sourceOf(key) }));
  } catch (error) {
    if (error instanceof Fault) return [];
    throw error;
  }
}

function routeOf(loaded: LoadedSettings, model: string | null): Route {
  const { settings } = loaded;
  const chosen = presetNamed(settings.provider) ?? (settings.baseUrl ? undefined : presetInSight(loaded));
  const address = settings.baseUrl ?? presetAddress(loaded, chosen, model);
  const owner = PRESETS.find((preset) => preset.apiKeyEnv && originOf(preset.baseUrl) === originOf(address));
  const speaker = chosen ?? presetNamed("openai");
  const usual = (speaker === owner ? undefined : speaker?.protocolElsewhere) ?? speaker?.protocol ?? "openai";
  return { address, protocol: settings.protocol ?? usual, chosen, owner };
}

/** With no provider and no base URL: the preset whose key is named or present, or failing that, whose address is. */
function presetInSight(loaded: LoadedSettings): Preset | undefined {
  const { settings, variables } = loaded;
  if (settings.apiKeyEnv) return PRESETS.find((preset) => preset.apiKeyEnv === settings.apiKeyEnv);
  for (const kind of ["apiKeyEnv", "baseUrlEnv"] as const) {
    const found = PRESETS.filter((preset) => variables[preset[kind] ?? ""]);
    if (found.length === 1) return found[0];
    if (found.length === 0) continue;
    throw unusable(
      loaded,
      `Several providers are set up: ${found.map((preset) => preset[kind]).join(", ")}.`,
      `Set RUNTIME_PROVIDER to ${found.map((preset) => preset.name).join(" or ")}, or run \`runtime config set provider NAME\`.`,
    );
  }
  return undefined;
}

function presetAddress(loaded: LoadedSettings, preset: Preset | undefined, model: string | null): string {
  if (!preset) {
    const keys = PRESETS.flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []).join(", ");
    const local = PRESETS.flatMap(({ apiKeyEnv, name }) => (apiKeyEnv ? [] : name)).join(" or ");
    const where = `one of ${keys}; or RUNTIME_BASE_URL and ${OWN_KEY} for any OpenAI-compatible server; or RUNTIME_PROVIDER to ${local}.`;
    throw model
      ? unusable(loaded, `No provider is configured for the model ${model}.`, `Set ${where}`)
      : unusable(loaded, "No model is configured.", `Set ${SET_MODEL}. Also set ${where}`);
  }
  const address = loaded.variables[preset.baseUrlEnv ?? ""] ?? preset.baseUrl;
  const problem = baseUrlProblem(address);
  if (problem) throw unusable(loaded, `${preset.baseUrlEnv}: ${problem}.`, "Correct or unset it.");
  return address;
}

/** A provider's variable is read only for that provider's address. */
function keyVariableFor(loaded: LoadedSettings, { address, chosen, owner }: Route): string {
  const { settings, variables } = loaded;
  const origin = originOf(address);
  // Whoever sets OPENAI_BASE_URL to a gateway keeps that gateway's key in OPENAI_API_KEY.
  const belongsHere = ({ baseUrl, baseUrlEnv = "" }: Preset): boolean =>
    origin === originOf(variables[baseUrlEnv] ?? baseUrl);

  const named = settings.apiKeyEnv;
  const issuer = PRESETS.find((preset) => preset.apiKeyEnv === named);
  const recipient = owner ?? (settings.baseUrl ? undefined : chosen);
  if (issuer && recipient && issuer !== recipient && !belongsHere(issuer)) {
    const remedy = `Remove apiKeyEnv, or name the variable that holds your key for ${recipient.name}.`;
    throw unusable(loaded, `${named} is the key for ${issuer.name}, and is not sent to ${origin}.`, remedy);
  }
  const fitting = [chosen, owner, ...PRESETS].find(
    (preset) => preset?.apiKeyEnv && (belongsHere(preset) || (preset === chosen && isLoopback(address))),
  );
  const usual = fitting?.apiKeyEnv ?? OWN_KEY;
  // A provider that was picked for its key gets that key: RUNTIME_API_KEY may be anyone's.
  const wasPicked = !settings.provider && !settings.baseUrl;
  const names = named ? [named, OWN_KEY] : wasPicked ? [usual, OWN_KEY] : [OWN_KEY, usual];
  return names.find((name) => Object.hasOwn(variables, name)) ?? named ?? usual;
}

/** Only a known provider is sure to need a key: a server of the user's own is tried without one. */
function keyIn(loaded: LoadedSettings, apiKeyEnv: string, { address, owner }: Route): string | undefined {
  const apiKey = Object.hasOwn(loaded.variables, apiKeyEnv) ? loaded.variables[apiKeyEnv] : undefined;
  if (!apiKey && (loaded.settings.apiKeyEnv || owner)) {
    throw unusable(
      loaded,
      `There is no key for ${originOf(address)}: ${apiKeyEnv} is not set.`,
      `Set ${apiKeyEnv} to your key.`,
    );
  }
  const strayAt = apiKey?.search(/[^!-~]/) ?? -1;
  if (strayAt >= 0) {
    const message = `The key in ${apiKeyEnv} has a space or a non-ASCII character at position ${strayAt + 1}.`;
    throw unusable(loaded, message, "Copy it again from your provider.");
  }
  return apiKey;
}
