import type { Endpoint } from "../core/endpoint.ts";
import { Fault } from "../core/fault.ts";
import { baseUrlProblem, isLoopback, normaliseBaseUrl, originOf } from "./address.ts";
import type { LoadedSettings } from "./load.ts";
import { PRESETS, type Preset, presetNamed } from "./presets.ts";
import { proxyFor } from "./proxy.ts";

const OWN_KEY = "RUNTIME_API_KEY";
const SET_MODEL = "RUNTIME_MODEL (or pass --model, or run `runtime config set model NAME`)";

/** What trust held back is often the very thing that is missing, so the notices go with the remedy. */
const unusable = ({ notices }: LoadedSettings, message: string, remedy: string): Fault =>
  new Fault("bad_settings", message, { remedy: [remedy, ...notices].join(" ") });

/** Where a model is and how to call it. Throws `bad_settings`, saying what to set, when that is not clear. */
export function resolveEndpoint(loaded: LoadedSettings, model?: string): Endpoint {
  const { settings } = loaded;
  const chosen = presetNamed(settings.provider) ?? (settings.baseUrl ? undefined : presetInSight(loaded));
  const address = settings.baseUrl ?? presetAddress(loaded, chosen);
  const owner = PRESETS.find((preset) => originOf(preset.baseUrl) === originOf(address) && preset.apiKeyEnv);
  const speaker = chosen ?? presetNamed("openai");
  const protocol =
    settings.protocol ?? (speaker === owner ? undefined : speaker?.protocolElsewhere) ?? speaker?.protocol ?? "openai";
  const name = model ?? settings.model;
  if (!name) throw unusable(loaded, "No model is configured.", `Set ${SET_MODEL} to a model that ${address} serves.`);
  return {
    provider: (owner ?? chosen)?.name,
    protocol,
    baseUrl: normaliseBaseUrl(address, protocol),
    ...keyFor(loaded, address, chosen, owner),
    model: name,
    maxOutputTokens: settings.maxOutputTokens,
    temperature: settings.temperature,
    reasoningEffort: settings.reasoningEffort,
    idleMs: settings.limits.modelIdleSeconds * 1000,
    proxyUrl: proxyFor(address, loaded.context.env),
  };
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

function presetAddress(loaded: LoadedSettings, preset: Preset | undefined): string {
  if (!preset) {
    const keys = PRESETS.flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []).join(", ");
    const local = PRESETS.flatMap(({ apiKeyEnv, name }) => (apiKeyEnv ? [] : name)).join(" or ");
    const where = `one of ${keys}; or RUNTIME_BASE_URL and ${OWN_KEY} for any OpenAI-compatible server; or RUNTIME_PROVIDER to ${local}.`;
    throw loaded.settings.model
      ? unusable(loaded, `No provider is configured for the model ${loaded.settings.model}.`, `Set ${where}`)
      : unusable(loaded, "No model is configured.", `Set ${SET_MODEL}. Also set ${where}`);
  }
  const address = loaded.variables[preset.baseUrlEnv ?? ""] ?? preset.baseUrl;
  const problem = baseUrlProblem(address);
  if (problem) throw unusable(loaded, `${preset.baseUrlEnv}: ${problem}.`, "Correct or unset it.");
  return address;
}

/** `chosen` is the preset in use, and `owner` the provider whose own address this is. */
function keyFor(
  loaded: LoadedSettings,
  address: string,
  chosen: Preset | undefined,
  owner: Preset | undefined,
): Pick<Endpoint, "apiKey" | "apiKeyEnv"> {
  const { settings, variables } = loaded;
  const origin = originOf(address);
  // Whoever sets OPENAI_BASE_URL to a gateway keeps that gateway's key in OPENAI_API_KEY.
  const belongsHere = ({ baseUrl, baseUrlEnv = "" }: Preset): boolean =>
    origin === originOf(variables[baseUrlEnv] ?? baseUrl);

  const named = settings.apiKeyEnv;
  const issuer = PRESETS.find((preset) => preset.apiKeyEnv === named);
  if (issuer && owner && issuer !== owner && !belongsHere(issuer)) {
    const remedy = `Set apiKeyEnv to ${owner.apiKeyEnv}, or remove it.`;
    throw unusable(loaded, `${named} is the key for ${issuer.name}, and is not sent to ${origin}.`, remedy);
  }
  const fitting = [chosen, owner, ...PRESETS].find(
    (preset) => preset?.apiKeyEnv && (belongsHere(preset) || (preset === chosen && isLoopback(address))),
  );
  const usual = fitting?.apiKeyEnv ?? OWN_KEY;
  // A provider that was picked for its key gets that key: RUNTIME_API_KEY may be anyone's.
  const wasPicked = !settings.provider && !settings.baseUrl;
  const names = named ? [named, OWN_KEY] : wasPicked ? [usual, OWN_KEY] : [OWN_KEY, usual];
  const apiKeyEnv = names.find((name) => Object.hasOwn(variables, name)) ?? named ?? usual;
  const apiKey = Object.hasOwn(variables, apiKeyEnv) ? variables[apiKeyEnv] : undefined;

  if (!apiKey && (named || owner)) {
    throw unusable(loaded, `There is no key for ${origin}: ${apiKeyEnv} is not set.`, `Set ${apiKeyEnv} to your key.`);
  }
  const strayAt = apiKey?.search(/[^!-~]/) ?? -1;
  if (strayAt >= 0) {
    const message = `The key in ${apiKeyEnv} has a space or a non-ASCII character at position ${strayAt + 1}.`;
    throw unusable(loaded, message, "Copy it again from your provider.");
  }
  return { apiKey, apiKeyEnv };
}
