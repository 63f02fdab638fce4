// Bundles the product into dist/. Loading LangGraph from node_modules takes ten times as long as from a bundle.
import { chmodSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { messageOf } from "../src/core/fault.ts";
import { hashOf } from "../src/core/text.ts";
import { extractPrices } from "./extract-prices.ts";
import { seedCaches } from "./seed-caches.ts";
import { trimLibraries } from "./trim-libraries.ts";

/** What every run needs goes into the bundles; all other packages load from node_modules on first use. */
const BUNDLED_PACKAGES = new Set([
  "@langchain/core",
  "@langchain/langgraph",
  "@langchain/openai",
  "commander",
  "diff",
  "eventemitter3",
  "fastest-levenshtein",
  "ignore",
  "jsonc-parser",
  "lowdb",
  "openai",
  "p-limit",
  "picomatch",
  "unbash",
  "vscode-jsonrpc",
  "zod",
]);

const manifest: { dependencies: Record<string, string> } = JSON.parse(readFileSync("package.json", "utf8"));

const common: BuildOptions = {
  bundle: true,
  platform: "node",
  format: "cjs",
  target: "node20",
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  mainFields: ["module", "main"],
  external: Object.keys(manifest.dependencies).filter((name) => !BUNDLED_PACKAGES.has(name)),
  // A script compiled from a code cache cannot call import(); every supported Node can require() an ES module.
  supported: { "dynamic-import": false },
  define: { IS_BUNDLED: "true", "import.meta.url": "__filename" },
  logLevel: "warning",
};

const anthropicApart: Plugin = {
  name: "anthropic-apart",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^@langchain\/anthropic$/ }, () => ({ path: "./anthropic.cjs", external: true })),
};

/** The CommonJS build of tsx's API cannot find its own loader, so an ES module of ours reaches the other build. */
const tsxAsModule: Plugin = {
  name: "tsx-as-module",
  setup({ onEnd, onResolve }) {
    onResolve({ filter: /^tsx\/esm\/api$/ }, () => ({ path: "./tsx.mjs", external: true }));
    onEnd(() => writeFileSync("dist/tsx.mjs", 'export * from "tsx/esm/api";\n'));
  },
};

/** The library's entry is an ES module, which loads the library's bundle on first use. */
const libraryEntry: BuildOptions = {
  bundle: true,
  format: "esm",
  entryPoints: ["src/library/index.ts"],
  outdir: "dist",
  plugins: [
    {
      name: "library-bundle",
      setup: ({ onResolve }) =>
        onResolve({ filter: /\/runtime\.ts$/ }, () => ({ path: "./library.bundle.cjs", external: true })),
    },
  ],
};

/** Short names alone take a twentieth off each start. */
const minified: BuildOptions = { minify: true, lineLimit: 200 };

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  extractPrices("dist/prices"),
  build({
    entryPoints: ["index.html", "icon.svg", "main.tsx", "style.css"].map((name) => `src/web/page/${name}`),
    loader: { ".html": "copy", ".svg": "copy" },
    outdir: "dist/web",
    bundle: true,
    format: "esm",
    minify: true,
    logLevel: "warning",
  }),
  build({
    ...common,
    entryPoints: {
      "cli.bundle": "src/cli/main.ts",
      "worker.bundle": "src/workers/main.ts",
      "library.bundle": "src/library/runtime.ts",
    },
    ...minified,
    plugins: [anthropicApart, trimLibraries, tsxAsModule],
  }),
  build({
    ...common,
    ...minified,
    stdin: { contents: 'export { ChatAnthropic } from "@langchain/anthropic";', resolveDir: "." },
    outdir: undefined,
    outfile: "dist/anthropic.bundle.cjs",
    external: [],
    plugins: [trimLibraries],
  }),
  build(libraryEntry),
]);
copyFileSync("src/library/api.ts", "dist/index.d.ts");

// As src/boot/load-bundle.ts runs them. One character beyond ASCII would double the memory that the source takes.
for (const name of ["cli", "worker", "anthropic"]) {
  const file = `dist/${name}.bundle.cjs`;
  const escaped = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const source = readFileSync(file, "utf8").replace(/[\u0080-\uffff]/g, escaped);
  writeFileSync(file, `(function(module,exports,require,__filename){${source}\n})`);
}

// Names the code caches, and lets a client tell that a running daemon is of another build.
const bundles = readdirSync("dist").filter((name) => name.endsWith(".bundle.cjs"));
const buildId = hashOf(Buffer.concat(bundles.sort().map((name) => readFileSync(`dist/${name}`)))).slice(0, 10);
writeFileSync("dist/build-id", buildId);
await build({
  ...common,
  entryPoints: {
    cli: "src/boot/cli.ts",
    worker: "src/boot/worker.ts",
    launcher: "src/launcher/main.ts",
    markdown: "src/tools/web/markdown.ts",
    anthropic: "src/boot/anthropic.ts",
  },
  define: { ...common.define, BUILD_ID: JSON.stringify(buildId) },
});
chmodSync("dist/cli.cjs", 0o755);
// The product works without them, so a machine that cannot run it here can still build it.
await seedCaches("dist").catch((error) => console.warn(`No code caches were made: ${messageOf(error)}`));
