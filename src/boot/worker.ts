import { cachedDataVersionTag } from "node:v8";
import { loadBundle } from "./load-bundle.ts";

const bundle = loadBundle("worker", String(cachedDataVersionTag()));
const { default: runAgent } = bundle.exports as { default: (job: unknown) => Promise<unknown> };

// A thread is ended with no exit event, so its cache is saved once an agent has warmed it.
export default (job: unknown): Promise<unknown> => runAgent(job).finally(() => job && bundle.saveCache());
