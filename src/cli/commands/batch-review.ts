// What comes after a batch has run: results, diff, land and clean.
import { existsSync } from "node:fs";
import { type Batch, holdBatch } from "../../batch/batch.ts";
import { cleanBatch } from "../../batch/cleaning.ts";
import { diffOfTask } from "../../batch/git/branches.ts";
import { Repository } from "../../batch/git/repository.ts";
import { type Landed, landBatch } from "../../batch/landing.ts";
import { readLedger } from "../../batch/lookup.ts";
import { readResults } from "../../batch/results-file.ts";
import { findStored } from "../../client/stored.ts";
import { Fault } from "../../core/fault.ts";
import { crewOf, isWithin } from "../../core/ids.ts";
import { plural } from "../../core/text.ts";
import { startHost } from "../../daemon/host.ts";
import { resultsPath } from "../../journal/format.ts";
import { Launcher } from "../../launcher/launcher.ts";
import { INTERRUPTED } from "../../orchestrator/agent.ts";
import type { ClientContext } from "../../settings/client-context.ts";
import { loadSettings } from "../../settings/load.ts";
import { INTERRUPTED_STATUS } from "../exit-status.ts";
import { print, printJson, report } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";
import { copyResults, outPath } from "./batch-results.ts";

interface Target {
  /** Of the batch, or with `allowsTask` of one of its tasks. */
  id: string;
  home: string;
  resultsFile: string;
  context: ClientContext;
}

async function find(typed: string, flags: SharedFlags, allowsTask = false): Promise<Target> {
  const { id, home, context } = await findStored(typed, clientContext(flags));
  const resultsFile = resultsPath(home, crewOf(id));
  if (!existsSync(resultsFile) || (id !== crewOf(id) && !allowsTask)) {
    throw new Fault("bad_usage", `${typed} is not a batch.`, { remedy: "Name one by its file, its --name or its id." });
  }
  return { id, home, resultsFile, context };
}

/** The ids that ended in its latest run, in order. The ledger also has work that has since left the file, or is to be redone. */
async function taskIds({ resultsFile }: Target): Promise<string[]> {
  const ids = [];
  for await (const { id, status } of readResults(resultsFile)) {
    if (status !== "stopped" && status !== "skipped") ids.push(id);
  }
  return ids;
}

/** Owns the batch meanwhile, so that nothing else changes its branches. */
async function owning<T>({ id, home, context }: Target, work: (batch: Batch) => Promise<T>): Promise<T> {
  const host = await startHost(home, loadSettings(context, home).settings.concurrency);
  try {
    const { resident } = await holdBatch(host, id, context);
    return await resident.exclusively(() => work(resident));
  } finally {
    await host.stop(INTERRUPTED);
  }
}

export async function results(typed: string, flags: SharedFlags & { out?: string }): Promise<void> {
  const { resultsFile } = await find(typed, flags);
  await copyResults(resultsFile, flags.out && flags.out !== "-" ? outPath(flags.out, [typed]) : undefined);
}

export async function diff(typed: string, flags: SharedFlags & { stat?: boolean }): Promise<void> {
  const target = await find(typed, flags, true);
  const { entries } = await readLedger(target.home, crewOf(target.id));
  const host = { launcher: new Launcher(), env: loadSettings(target.context, target.home).childEnv, owner: target.id };
  const repositories = new Map<string, Repository>();
  const diffs = [];
  let count = 0;
  try {
    for (const id of await taskIds(target)) {
      const { started, status, branch, base, commit } = entries.get(id) ?? {};
      if (!started?.checkout || !branch || !base || !commit || !isWithin(started.agentId, target.id)) continue;
      const repository = repositories.get(started.checkout) ?? (await Repository.open(started.checkout, host));
      repositories.set(started.checkout, repository);
      const patch = await diffOfTask(repository, { base, branch, commit }, flags.stat);
      count++;
      if (flags.json) diffs.push({ id, status, branch, checkout: started.checkout, diff: patch });
      else print(`=== ${id}: ${status}, on ${branch}\n${patch}\n`);
    }
  } finally {
    await host.launcher.close();
  }
  if (flags.json) printJson(diffs);
  else if (count === 0) report("No task has left work on a branch. Tasks that ran in place changed their own folders.");
}

export async function land(typed: string, flags: SharedFlags & { verify?: string }): Promise<void> {
  const target = await find(typed, flags);
  const cancellation = new AbortController();
  process.once("SIGINT", () => cancellation.abort(Fault.from(INTERRUPTED)));
  const onTask = ({ id, status, reason }: Landed): void => {
    if (status !== "merged") report(`${id}: ${status}${reason ? `. ${reason}` : ""}`);
  };
  const landing = await owning(target, async ({ crew, ledger }) => {
    for (const notice of crew.setup.notices) report(notice);
    const options = { verify: flags.verify, signal: cancellation.signal, onTask };
    return landBatch(crew, ledger, await taskIds(target), options);
  }).catch((error) => {
    if (!cancellation.signal.aborted) throw error;
  });
  if (!landing) {
    report("Interrupted. The same command goes on from here.");
    process.exitCode = INTERRUPTED_STATUS;
    return;
  }
  const count = (status: Landed["status"]): number => landing.tasks.filter((task) => task.status === status).length;
  process.exitCode = count("set aside") > 0 ? 1 : 0;
  if (flags.json) return printJson(landing);
  if (landing.tasks.length === 0)
    return print("No task that succeeded has work on a branch, so there is nothing to land.");
  const others = (["merged", "set aside", "left out"] as const).filter((status) => count(status) > 0);
  const counts = others.map((status) => `, ${count(status)} ${status === "merged" ? "already merged" : status}`);
  print(`${plural(count("landed"), "task")} landed on ${landing.branch}${counts.join("")}.`);
  if (count("set aside") > 0) print("Run the batch again to redo what was set aside on top of that, then land again.");
  for (const checkout of landing.checkouts) print(`To take the work, in ${checkout}: git merge ${landing.branch}`);
}

export async function clean(typed: string, flags: SharedFlags & { force?: boolean }): Promise<void> {
  const target = await find(typed, flags);
  const { removed, kept } = await owning(target, ({ crew, ledger }) => cleanBatch(crew, ledger, flags.force ?? false));
  if (flags.json) return printJson({ removed, kept });
  for (const { name, why } of kept) print(`Kept ${name}: ${why}.`);
  print(
    `Removed ${removed.length}, kept ${kept.length}.${kept.length > 0 && !flags.force ? " --force removes those too." : ""}`,
  );
}
