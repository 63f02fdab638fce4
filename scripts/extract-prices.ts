import { mkdirSync, writeFileSync } from "node:fs";
import { waitForUpdate } from "@pydantic/genai-prices";
import type { ListedModel, ListedProvider } from "../src/settings/price-table.ts";

/** Writes the package's bundled data as one small file a provider, so that a start reads only what it needs. */
export async function extractPrices(folder: string): Promise<void> {
  // With no update asked for, this is the bundled data, and nothing is fetched.
  const providers = (await waitForUpdate()) ?? [];
  const write = (name: string, rows: ListedProvider[] | ListedModel[]): void =>
    writeFileSync(`${folder}/${name}.json`, JSON.stringify(rows));
  mkdirSync(folder, { recursive: true });
  write(
    "index",
    providers.map(({ id, api_pattern, model_match, fallback_model_providers }) => ({
      id,
      api_pattern,
      model_match,
      fallback_model_providers,
    })),
  );
  for (const { id, models } of providers) {
    write(
      id,
      models.map(({ match, context_window, prices }) => ({ match, context_window, prices })),
    );
  }
}
