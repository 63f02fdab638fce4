import type { Endpoint, ModelFacts } from "../../core/endpoint.ts";
import { resolveEndpoint } from "../../settings/endpoint.ts";
import type { LoadedSettings } from "../../settings/load.ts";
import { modelFacts } from "../../settings/model-facts.ts";
import { requirePrice } from "../traffic/budget.ts";

export interface Model {
  endpoint: Endpoint;
  facts: ModelFacts;
}

/** Under --replay nothing is sent, so no provider need be configured, and nothing is paid or compacted. */
export const REPLAYED: Model = {
  endpoint: {
    protocol: "openai",
    baseUrl: "replay:",
    apiKeyEnv: "",
    model: "replay",
    maxOutputTokens: null,
    temperature: null,
    reasoningEffort: null,
    idleMs: 0,
  },
  facts: { contextTokens: Number.MAX_SAFE_INTEGER, price: { input: 0, output: 0 }, acceptsImages: true },
};

/** Looks each model up once. With no name it is the one in the settings. Throws if it cannot be reached or budgeted. */
export function modelFinder(loaded: LoadedSettings): (name?: string) => Model {
  const known = new Map<string | undefined, Model>();
  return (name) => {
    let model = known.get(name);
    if (!model) {
      const endpoint = resolveEndpoint(loaded, name);
      model = { endpoint, facts: modelFacts(loaded, endpoint) };
      const { budgetUsd, taskBudgetUsd } = loaded.settings.limits;
      requirePrice({ usd: budgetUsd ?? taskBudgetUsd, tokens: null }, endpoint, model.facts);
      known.set(name, model);
    }
    return model;
  };
}
