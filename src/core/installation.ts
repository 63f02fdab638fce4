import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

/** Defined by the build, which also turns `import.meta.url` into the bundle's path. */
declare const IS_BUNDLED: boolean | undefined;
const isBundled = typeof IS_BUNDLED !== "undefined";

const packageRoot = isBundled ? dirname(dirname(import.meta.url)) : fileURLToPath(new URL("../..", import.meta.url));

/** The path of a file that ships with the package, such as `config/default.json`. */
export const packageFile = (path: string): string => join(packageRoot, path);

const SOURCES = {
  cli: "src/cli/main.ts",
  worker: "src/workers/main.ts",
  launcher: "src/launcher/main.ts",
  markdown: "src/tools/web/markdown.ts",
};

/** How Node starts one of our programs: from its bundle, or in development from source through tsx. */
export function entryPoint(name: keyof typeof SOURCES): { file: string; execArgv: string[] } {
  if (isBundled) return { file: packageFile(`dist/${name}.cjs`), execArgv: [] };
  // `--import tsx` alone leaves a worker thread without the hooks that import() needs.
  const tsx = pathToFileURL(createRequire(import.meta.url).resolve("tsx/esm/api")).href.replace(/\.cjs$/, ".mjs");
  const register = `import { register } from ${JSON.stringify(tsx)}; register();`;
  return {
    file: packageFile(SOURCES[name]),
    execArgv: ["--import", `data:text/javascript,${encodeURIComponent(register)}`],
  };
}

/** The package's version and the build's hash: two builds of one version may not understand each other. */
export function version(): string {
  const manifest: { version: string } = JSON.parse(readFileSync(packageFile("package.json"), "utf8"));
  return `${manifest.version}+${isBundled ? readFileSync(packageFile("dist/build-id"), "utf8") : "source"}`;
}
