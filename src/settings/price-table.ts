// Reads what the build extracts from @pydantic/genai-prices. Loading the package itself would double a cold start.
import { readFileSync } from "node:fs";
import type { MatchLogic, ModelInfo, Provider } from "@pydantic/genai-prices";
import { packageFile } from "../core/installation.ts";

export type ListedProvider = Pick<Provider, "id" | "api_pattern" | "model_match" | "fallback_model_providers">;
export type ListedModel = Pick<ModelInfo, "match" | "context_window" | "prices">;

const files = new Map<string, unknown>();

function table<T>(name: string): T[] {
  if (!files.has(name)) files.set(name, JSON.parse(readFileSync(packageFile(`dist/prices/${name}.json`), "utf8")));
  return files.get(name) as T[];
}

function matches(logic: MatchLogic, name: string): boolean {
  if ("or" in logic) return logic.or.some((part) => matches(part, name));
  if ("and" in logic) return logic.and.every((part) => matches(part, name));
  if ("equals" in logic) return name === logic.equals.toLowerCase();
  if ("starts_with" in logic) return name.startsWith(logic.starts_with.toLowerCase());
  if ("ends_with" in logic) return name.endsWith(logic.ends_with.toLowerCase());
  if ("contains" in logic) return name.includes(logic.contains.toLowerCase());
  return new RegExp(logic.regex).test(name);
}

/** The listing of the provider at this address. At an unlisted one, such as a gateway's, that of the model's maker. */
export function listedModel(baseUrl: string, model: string): ListedModel | undefined {
  const name = model.toLowerCase();
  const providers = table<ListedProvider>("index");
  const provider =
    (baseUrl.startsWith("https:") && providers.find((p) => new RegExp(`^(?:${p.api_pattern})`).test(baseUrl))) ||
    providers.find((p) => p.model_match && matches(p.model_match, name));
  if (!provider) return undefined;
  for (const id of [provider.id, ...(provider.fallback_model_providers ?? [])]) {
    const found = table<ListedModel>(id).find((listed) => matches(listed.match, name));
    if (found) return found;
  }
  return undefined;
}
