// What a worker brings to every job.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { worktreesFolder } from "../../batch/identity.ts";
import { randomId } from "../../core/ids.ts";
import { journalFile } from "../../journal/format.ts";
import type { Services } from "../../orchestrator/services.ts";
import type { Setup } from "../../orchestrator/setup/setup.ts";
import type { LoadedSettings } from "../../settings/load.ts";
import type { Mode } from "../../settings/schema.ts";
import { claim } from "../../state/claims.ts";
import { Clones } from "./clones.ts";
import { Mirrors } from "./mirrors.ts";

export interface Post {
  id: string;
  /** As people see it. */
  name: string;
  /** Starts the id of each of its crews, and so the names of their journals and worktrees. */
  prefix: string;
  slots: number;
  services: Services;
  loaded: LoadedSettings;
  mode: Mode;
  /** Whether it may run a job's own commands: it has a sandbox, or was told to do without. */
  runsCommands: boolean;
  clones: Clones;
  report(text: string): void;
}

export async function takePost(services: Services, setup: Setup, report: Post["report"]): Promise<Post> {
  const { loaded, mode, policy } = setup;
  const place = await claimPlace(services);
  const folder = join(services.home, "queue", place);
  const git = { launcher: services.launcher, env: loaded.childEnv, owner: place };
  const mirrors = new Mirrors(join(folder, "mirrors"), git, report);
  const runsCommands = mode === "bypass" || (await policy.hasSandbox());
  await policy.close();
  return {
    id: randomId() + randomId(),
    name: `${hostname()}:${process.pid}`,
    prefix: `${place}-`,
    slots: loaded.settings.concurrency.tasks,
    clones: new Clones(join(folder, "clones"), services.home, git, mirrors),
    ...{ services, loaded, mode, runsCommands, report },
  };
}

/** Claims the lowest free number among this state folder's workers, and clears away what its last holder left. */
async function claimPlace({ home, presence }: Services): Promise<string> {
  let number = 1;
  while (!("release" in (await claim(home, `worker${number}`, presence)))) number++;
  const place = `worker${number}`;
  const journals = dirname(journalFile(home, place));
  for (const name of existsSync(journals) ? readdirSync(journals) : []) {
    if (!name.startsWith(`${place}-`)) continue;
    rmSync(join(worktreesFolder(home), name.replace(".jsonl", "-1")), { recursive: true, force: true });
    rmSync(join(journals, name));
  }
  return place;
}
