import { existsSync, realpathSync, watch } from "node:fs";
import { basename, dirname } from "node:path";
import { Fault } from "../core/fault.ts";
import { ensureStateFolder } from "../state/folders.ts";
import { loadUserSettings } from "./load.ts";
import type { Settings } from "./schema.ts";
import { userSettingsFile } from "./settings-file.ts";

/** An editor may empty the file before it fills it, and one save raises several events. */
const SETTLE_MS = 30;

/** Reports the user's settings after each change to the file. Returns a function that stops it. */
export function watchUserSettings(home: string, onChange: (result: Settings | Fault) => void): () => void {
  function reload(): Settings | Fault {
    try {
      return loadUserSettings(home);
    } catch (error) {
      if (error instanceof Fault) return error;
      throw error;
    }
  }
  let timer: NodeJS.Timeout | undefined;
  const file = userSettingsFile(ensureStateFolder(home));
  // Folders are watched, since saving replaces the file. It may be a link into a folder of dotfiles.
  const watchers = [...new Set([file, existsSync(file) ? realpathSync(file) : file])].map((path) =>
    watch(dirname(path), { persistent: false }, (_, name) => {
      if (name !== basename(path)) return;
      clearTimeout(timer);
      timer = setTimeout(() => onChange(reload()), SETTLE_MS);
    }).on("error", (cause) =>
      onChange(
        new Fault("bad_settings", `Cannot follow ${path}: ${cause.message}.`, { remedy: "Restart the daemon." }),
      ),
    ),
  );
  return () => {
    clearTimeout(timer);
    for (const watcher of watchers) watcher.close();
  };
}
