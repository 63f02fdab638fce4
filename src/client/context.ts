import { existsSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { Fault } from "../core/fault.ts";
import type { ClientContext } from "../settings/client-context.ts";

interface Given {
  project?: string;
  configFile?: string;
  /** The topmost layer. */
  settings?: object;
  env?: Readonly<Record<string, string | undefined>>;
  trust?: boolean;
}

/** A copy through JSON, so that what was not given is absent, in process as over a socket. */
const plainCopy = <Value>(record: object): Record<string, Value> => JSON.parse(JSON.stringify(record));

export function contextFor({
  project = ".",
  configFile,
  settings = {},
  env = process.env,
  trust,
}: Given): ClientContext {
  const folder = resolve(project);
  if (!existsSync(folder) || !statSync(folder).isDirectory()) {
    throw new Fault("bad_usage", `The project folder ${folder} does not exist.`, { remedy: "Correct its path." });
  }
  return {
    project: realpathSync(folder),
    env: plainCopy(env),
    configFile: configFile && resolve(configFile),
    flags: plainCopy(settings),
    isTrusting: trust === true,
  };
}
