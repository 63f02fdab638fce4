// Stands in for @langchain/anthropic in the other bundles, so that only those who speak its protocol load it.
import { loadBundle } from "./load-bundle.ts";

const bundle = loadBundle("anthropic", "client");
bundle.saveCache();

export const { ChatAnthropic } = bundle.exports as typeof import("@langchain/anthropic");
