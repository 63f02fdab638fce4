import { calcPrice, waitForUpdate } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { priced } from "../../src/orchestrator/traffic/cost.ts";
import { modelFacts } from "../../src/settings/model-facts.ts";
import { PRESETS } from "../../src/settings/presets.ts";
import { settingsWorld } from "./support.ts";

const gateway = { protocol: "openai", baseUrl: "https://gateway.example/v1" };

test("a listed model's window and price are known, behind a gateway too", () => {
  const loaded = settingsWorld().load();
  expect(modelFacts(loaded, { ...gateway, model: "claude-sonnet-4-20250514" })).toEqual({
    contextTokens: 200_000,
    price: { input: 3, output: 15, cachedInput: 0.3, cacheWrite: 3.75 },
    acceptsImages: true,
  });
  const unknown = { contextTokens: 180_000, acceptsImages: false };
  expect(modelFacts(loaded, { ...gateway, model: "constructor" })).toEqual(unknown);
  expect(modelFacts(loaded, { ...gateway, provider: "llamacpp", model: "deepseek-chat" })).toEqual(unknown);
  const baseUrl = "http://box:11434/v1";
  for (const ollama of [{ provider: "ollama" }, { baseUrl }, { provider: "openai", baseUrl }]) {
    expect(modelFacts(loaded, { ...gateway, ...ollama, model: "qwen3" }).contextTokens).toBe(4096);
  }
});

test("settings win over the table, and an unstated cache write is not taken as free", () => {
  const user = {
    context: { maxTokens: 9000 },
    acceptsImages: false,
    prices: { "claude-opus-4": { input: 4, output: 8 } },
  };
  expect(modelFacts(settingsWorld({ user }).load(), { ...gateway, model: "claude-opus-4" })).toEqual({
    contextTokens: 9000,
    price: { input: 4, output: 8, cacheWrite: 5 },
    acceptsImages: false,
  });
});

test("a short prompt is billed at its own tier, and a long one at the higher", () => {
  const { price } = modelFacts(settingsWorld().load(), { ...gateway, model: "gpt-5.4" });
  const cost = (inputTokens) => priced({ inputTokens, outputTokens: 0, cachedTokens: 0 }, price).costUsd;
  expect([cost(200_000), cost(400_000)]).toEqual([0.5, 2]);
});

test("for every model of every preset, a request never costs less than the price package says", async () => {
  const loaded = settingsWorld().load();
  let compared = 0;
  for (const { name, baseUrl, protocol } of PRESETS) {
    for (const { id } of (await waitForUpdate()).find((provider) => provider.id === name)?.models ?? []) {
      const { price, contextTokens } = modelFacts(loaded, { provider: name, baseUrl, protocol, model: id });
      for (const inputTokens of price ? [400, contextTokens] : []) {
        const ours = priced({ inputTokens, outputTokens: 900, cachedTokens: 100, cacheWriteTokens: 200 }, price);
        const usage = {
          input_tokens: inputTokens,
          output_tokens: 900,
          cache_read_tokens: 100,
          cache_write_tokens: 200,
        };
        const theirs = calcPrice(usage, id, { providerId: name });
        expect(ours.costUsd + 1e-12, `${name} ${id}`).toBeGreaterThanOrEqual(theirs.total_price);
        compared++;
      }
    }
  }
  expect(compared).toBeGreaterThan(1000);
});
