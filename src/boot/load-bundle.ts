import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Script } from "node:vm";
import { stateFolder } from "../core/home.ts";

declare const BUILD_ID: string;

export interface Bundle {
  exports: unknown;
  /** Keeps what V8 has compiled so far for the next start, unless this start already came from the cache. */
  saveCache(): void;
}

/** Runs a bundle from dist/ with V8's code cache. Each `variant`, of command or of V8 flags, has its own. */
export function loadBundle(name: string, variant: string): Bundle {
  const filename = join(__dirname, `${name}.bundle.cjs`);
  const folder = join(stateFolder(process.env), "cache");
  const prefix = `${name}-${variant}-${process.version}-`;
  const cacheFile = join(folder, prefix + BUILD_ID);
  // One in the state folder was made because the build's was missing or did not fit, so it comes first.
  const cachedData =
    optional(() => readFileSync(cacheFile)) ??
    optional(() => readFileSync(join(__dirname, "cache", prefix + BUILD_ID)));
  const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData });
  const module = { exports: {} };
  script.runInThisContext()(module, module.exports, createRequire(filename), filename);

  let isCached = cachedData !== undefined && !script.cachedDataRejected;
  function saveCache(): void {
    if (isCached) return;
    isCached = true;
    // Not recursive: a command that made no state folder must not leave one behind.
    optional(() => mkdirSync(folder, { mode: 0o700 }));
    optional(() => {
      for (const old of readdirSync(folder)) if (old.startsWith(prefix)) rmSync(join(folder, old), { force: true });
      const draft = `${cacheFile}.${Math.random()}`;
      writeFileSync(draft, script.createCachedData());
      renameSync(draft, cacheFile);
    });
  }
  return { exports: module.exports, saveCache };
}

/** The cache only saves time, so failing to read or write it is no error. */
function optional<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
