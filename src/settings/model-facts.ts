import type { ModelPrice } from "@pydantic/genai-prices";
import type { Endpoint, ModelFacts, Price } from "../core/endpoint.ts";
import type { LoadedSettings } from "./load.ts";
import { PRESETS, presetNamed } from "./presets.ts";
import { type ListedModel, listedModel } from "./price-table.ts";

const UNKNOWN_WINDOW_TOKENS = 180_000;
/** Anthropic bills a five-minute cache write at this multiple of the input price. */
const CACHE_WRITE_FACTOR = 1.25;
/** The price table does not say which models see, so their names have to. */
const SEES_IMAGES = /claude|gemini|gpt-(4o|4\.1|[5-9])|\bo[134]\b(?!-mini)|o4-mini|vision|llava|pixtral|vl\b/i;

/** Settings over the bundled table. Where the table leaves a choice of prices, the dearest: budgets rest on them. */
export function modelFacts({ settings }: LoadedSettings, endpoint: Endpoint): ModelFacts {
  const { model, protocol } = endpoint;
  const preset = presetNamed(endpoint.provider);
  // A local server's copy of a model has neither the maker's price nor its window.
  const listed = preset && !preset.apiKeyEnv ? undefined : listedModel(endpoint.baseUrl, model);
  const onSamePort = PRESETS.find(({ baseUrl }) => new URL(baseUrl).port === new URL(endpoint.baseUrl).port);
  const serverWindow = preset?.contextTokens ?? onSamePort?.contextTokens;
  const contextTokens = settings.context.maxTokens ?? serverWindow ?? listed?.context_window ?? UNKNOWN_WINDOW_TOKENS;
  // `context.maxTokens` only starts a compaction, so a prompt can still be as long as the model allows.
  const longestPrompt = Math.max(contextTokens, listed?.context_window ?? Number.POSITIVE_INFINITY);
  const price = Object.hasOwn(settings.prices, model)
    ? settings.prices[model]
    : listed && tieredPrice(currentLists(listed), longestPrompt);
  return {
    contextTokens,
    price: price && (protocol === "anthropic" || /claude/i.test(model)) ? withCacheWrite(price) : price,
    acceptsImages: settings.acceptsImages ?? SEES_IMAGES.test(model),
  };
}

const withCacheWrite = (price: Price): Price => ({
  ...price,
  cacheWrite: price.cacheWrite ?? price.input * CACHE_WRITE_FACTOR,
});

/** The price lists that can apply today: the newest that has started, and those for certain hours. */
function currentLists({ prices }: ListedModel): ModelPrice[] {
  if (!Array.isArray(prices)) return [prices];
  const started = prices.filter(
    ({ constraint: c }) => c?.type !== "start_date" || Date.parse(c.start_date) <= Date.now(),
  );
  const newest = started.findLastIndex(({ constraint }) => constraint?.type === "start_date");
  return started.slice(Math.max(0, newest)).map((list) => list.prices);
}

function tieredPrice(lists: ModelPrice[], longestPrompt: number): Price | undefined {
  const tiers = lists
    .flatMap((list) => Object.values(list))
    .flatMap((rate) => (typeof rate === "object" ? rate.tiers : []));
  const upToTokens = Math.min(longestPrompt, ...tiers.map((tier) => tier.start));
  const [long, short] = [priceOf(lists, longestPrompt), priceOf(lists, upToTokens)];
  return long && short && upToTokens < longestPrompt ? { ...long, shortPrompt: { upToTokens, price: short } } : long;
}

function priceOf(lists: ModelPrice[], promptTokens: number): Price | undefined {
  function dearest(...keys: string[]): number | undefined {
    const rates = lists
      .flatMap((list) => keys.flatMap((key) => list[key] ?? []))
      .flatMap((rate) =>
        typeof rate === "number"
          ? rate
          : [rate.base, ...rate.tiers.filter((tier) => promptTokens > tier.start).map((tier) => tier.price)],
      );
    return rates.length > 0 ? Math.max(...rates) : undefined;
  }
  const [input, output] = [dearest("input_mtok"), dearest("output_mtok", "output_reasoning_mtok")];
  // A fee for each request cannot be stated in tokens, and leaving it out would under-state the cost.
  if (input === undefined || output === undefined || dearest("requests_kcount")) return undefined;
  return { input, output, cachedInput: dearest("cache_read_mtok"), cacheWrite: dearest("cache_write_mtok") };
}
