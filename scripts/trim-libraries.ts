// What the bundles leave out of their libraries. Each kilobyte is read at every start, and held by every thread.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Plugin } from "esbuild";

/** Replaces `text`, and fails the build if an upgrade has moved it. */
const replacing =
  (text: string | RegExp, replacement: string) =>
  (source: string): string => {
    const changed = source.replace(text, replacement);
    if (changed === source) throw new Error(`${text} is no longer there: update scripts/trim-libraries.ts.`);
    return changed;
  };

const EDITS: [file: RegExp, edit: (source: string) => string][] = [
  // Error messages in fifty other languages.
  [/zod\/v4\/locales\/index\.js$/, () => 'export { default as en } from "./en.js";'],
  // All of LangChain, for reviving its objects from a checkpoint. Ours hold a position alone.
  [/@langchain\/core\/dist\/load\/import_map\.js$/, () => "export const import_map_exports = {};"],
  // A validator for LangChain's own tools and output parsers.
  [
    /@cfworker\/json-schema\/dist\/esm\/index\.js$/,
    () => "export let Validator, deepCompareStrict, dereference, validate;",
  ],
  // Each checkpoint's id would call Web Crypto, which is slow to load and slow to call.
  [
    /@langchain\/core\/dist\/utils\/uuid\/rng\.js$/,
    () =>
      `import { randomUUID } from "node:crypto"; export default () => Buffer.from(randomUUID().replaceAll("-", ""), "hex");`,
  ],
  // The client that uploads traces, which are never made.
  [/langsmith\/lib\/client\.mjs$/, () => "export class Client {}"],
  // The OpenAI SDK formats log details even with logging off, and to do so loads undici: 20 to 50 ms of each start.
  [/openai\/internal\/utils\/log\.mjs$/, replacing("formatRequestDetails = (details) => {", "$& return details;")],
  // The Anthropic SDK's routes, half of its size: requests are posted by path.
  [
    /@anthropic-ai\/sdk\/client\.mjs$/,
    replacing(/^ *(this\.\w+ = new API\.\w+\(this\)|Anthropic\.[A-Z]\w+ = [A-Z]\w+);$/gm, ""),
  ],
  // The OpenAI SDK's routes for audio, files, fine-tuning and so on.
  [
    /node_modules\/openai\/client\.mjs$/,
    replacing(/^ *(this\.(?!chat|responses)\w+ = new API\.\w+\(this\)|OpenAI\.[A-Z]\w+ = [A-Z]\w+);$/gm, ""),
  ],
];

/** These do not declare that an unused module can be dropped, but it can. */
const DROPPABLE = /node_modules\/(@langchain\/[\w-]+|langsmith|openai)\//;

export const trimLibraries: Plugin = {
  name: "trim-libraries",
  setup({ onLoad, onResolve }) {
    for (const [filter, edit] of EDITS)
      onLoad({ filter }, ({ path }) => ({ contents: edit(readFileSync(path, "utf8")) }));
    onResolve({ filter: /^\..*\.m?js$/ }, ({ path, importer, kind }) =>
      kind === "import-statement" && DROPPABLE.test(importer)
        ? { path: resolve(dirname(importer), path), sideEffects: false }
        : undefined,
    );
  },
};
