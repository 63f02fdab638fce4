import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, isAbsolute } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { resolveWithHome } from "../core/home.ts";
import { isObject } from "../core/json.ts";
import { destinationOf, entryAt } from "../core/paths.ts";
import { abortable } from "../core/waiting.ts";
import { keyOf } from "../settings/entries.ts";
import type { LoadedSettings } from "../settings/load.ts";
import { projectSettingsFile } from "../settings/settings-file.ts";
import type { CustomTool } from "./custom-tool.ts";

const LOAD_SECONDS = 30;

/**
 * The files that `tools.modules` names. Outside the project's own settings, a relative path starts at the settings file:
 * from the project, it would run whatever an untrusted repository keeps under that name.
 */
export function moduleFiles({ sources, context: { project, env } }: LoadedSettings): string[] {
  const files = sources
    .filter((entry) => keyOf(entry) === "tools.modules")
    .flatMap(({ value, source }) => {
      const folder = isAbsolute(source) && source !== projectSettingsFile(project) ? dirname(source) : project;
      return (value as string[]).map((name) => resolveWithHome(folder, name, env.HOME));
    });
  return [...new Set(files)];
}

/** Node never frees a module, so a daemon loads one again only when a file of it has changed. */
const loaded = new Map<string, { stamps: Map<string, number | undefined>; exports: Record<string, unknown> }>();

const stampOf = (file: string): number | undefined => entryAt(destinationOf(file))?.ctimeMs;

async function exportsOf(file: string): Promise<Record<string, unknown>> {
  if (!existsSync(file)) throw new Error("there is no such file");
  const known = loaded.get(file);
  if (known && [...known.stamps].every(([each, stamp]) => stampOf(each) === stamp)) return known.exports;
  const stamps = new Map([[file, stampOf(file)]]);
  function follow(path: string): void {
    if (isAbsolute(path) && !path.includes("/node_modules/")) stamps.set(path, stampOf(path));
  }
  const onImport = (url: string): unknown => url.startsWith("file:") && follow(fileURLToPath(url));
  const { tsImport } = await import("tsx/esm/api");
  const url = pathToFileURL(file).href;
  const { cache } = createRequire(url);
  const requiredBefore = new Set(Object.keys(cache));
  const deadline = AbortSignal.timeout(LOAD_SECONDS * 1000);
  // The tsconfig.json that tsx would find is that of the host's folder, which need not be this project.
  const namespace = await abortable(tsImport(url, { parentURL: url, tsconfig: false, onImport }), deadline).catch(
    (error) => {
      throw deadline.aborted ? new Error(`it did not load in ${LOAD_SECONDS} s`) : error;
    },
  );
  // Outside a package of ES modules, tsx compiles a file to CommonJS, and its exports lie one level down.
  const exports = namespace.default?.__esModule ? namespace.default : namespace;
  // What such a file imports does not reach `onImport`, and is cached with a query after its path.
  for (const id of Object.keys(cache)) if (!requiredBefore.has(id)) follow(id.replace(/\?namespace=.*/, ""));
  loaded.set(file, { stamps, exports });
  return exports;
}

/** Whatever a module exports that has a `run`, alone or in a list. `adaptTool` checks the rest. */
export async function toolsInModule(file: string): Promise<CustomTool[]> {
  const exported = new Set(Object.values(await exportsOf(file)).flat());
  const tools = [...exported].filter((value) => isObject(value) && "run" in value) as CustomTool[];
  if (tools.length === 0) throw new Error("it exports no tool, that is no {name, description, input, run}");
  return tools;
}
