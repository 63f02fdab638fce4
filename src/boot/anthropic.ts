// Stands in for @langchain/anthropic in the other bundles, so that only those who speak its protocol load it.
import { cachedDataVersionTag } from "node:v8";
import { loadBundle } from "./load-bundle.ts";

const bundle = loadBundle("anthropic", String(cachedDataVersionTag()));
bundle.saveCache();

export const { ChatAnthropic } = bundle.exports as typeof import("@langchain/anthropic");
