import { describeFault } from "../../src/core/fault.ts";
import { loadSettings } from "../../src/settings/load.ts";
import { createWorld } from "../support/world.ts";

export const PROJECT_FILE = ".runtime/settings.json";

/** A world whose settings are loaded in this process, for tables too long to run through the CLI. */
export function settingsWorld(layers: { user?: object; project?: object; dotEnv?: string | Buffer } = {}) {
  const world = createWorld({ settings: layers.user });
  const setProject = (settings: object) => world.write(PROJECT_FILE, JSON.stringify(settings));
  if (layers.project) setProject(layers.project);
  if (layers.dotEnv) world.write(".env", layers.dotEnv);
  const load = (more = {}) =>
    loadSettings({ project: world.project, env: {}, flags: {}, isTrusting: false, ...more }, world.state);
  return { ...world, load, setProject, userFile: `${world.state}/settings.json` };
}

/** The whole text of the `bad_settings` fault that an action throws. */
export function refusal(action: () => unknown) {
  try {
    action();
  } catch (error) {
    if (error.code === "bad_settings") return describeFault(error);
    throw error;
  }
  throw new Error("It was not refused.");
}
