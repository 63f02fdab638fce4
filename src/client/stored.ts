// Finding sessions, batches and their agents on disk. No host is needed.
import { existsSync } from "node:fs";
import { Fault } from "../core/fault.ts";
import { stateFolder } from "../core/home.ts";
import { crewOf, isAgentId, isSessionId } from "../core/ids.ts";
import { journalFile } from "../journal/format.ts";
import { projectOfJournal } from "../journal/scan.ts";
import { recentSessions } from "../journal/session-index.ts";
import type { ClientContext } from "../settings/client-context.ts";

export const unknownId = (id: string): Fault =>
  new Fault("bad_usage", `No session, batch, task or subagent has the id "${id}".`, {
    remedy: "`runtime sessions` lists this project's, and `runtime status` the agents that are running.",
  });

/** The full id for what a user typed. Every command that takes an ID comes through here. */
export async function resolveId(typed: string, context: ClientContext): Promise<string> {
  const id = isAgentId(typed) ? typed : await (await import("../batch/lookup.ts")).lookUp(typed, context);
  if (id === undefined) throw unknownId(typed);
  return id;
}

/** The project that a stored session or batch belongs to. */
export async function projectOf(home: string, id: string): Promise<string> {
  const file = journalFile(home, crewOf(id));
  const project = isAgentId(id) && existsSync(file) ? await projectOfJournal(file) : undefined;
  if (project === undefined) throw unknownId(id);
  return project;
}

/** Stored work by what a user typed, with the context moved to its project. */
export async function findStored(
  typed: string,
  here: ClientContext,
): Promise<{ id: string; home: string; context: ClientContext }> {
  const home = stateFolder(here.env);
  const id = await resolveId(typed, here);
  return { id, home, context: { ...here, project: await projectOf(home, id) } };
}

export function latestSession({ project, env }: ClientContext): string {
  const [latest] = recentSessions(stateFolder(env), project, 1, isSessionId);
  if (latest) return latest.id;
  throw new Fault("bad_usage", `There is no session to continue in ${project}.`, {
    remedy: "Start one without --continue, or name its folder with --project.",
  });
}

/** Checks that `id` is a session of this project: resumed elsewhere, it would work on the wrong files. */
export async function ownSession(id: string, { project, env }: ClientContext): Promise<string> {
  const belongsTo = await projectOf(stateFolder(env), id);
  if (!isSessionId(id)) {
    throw new Fault("bad_usage", `${id} is not a session.`, {
      remedy: "Resume a subagent through its session, and a batch by running its command again.",
    });
  }
  if (belongsTo === project) return id;
  throw new Fault("bad_usage", `Session ${id} belongs to ${belongsTo}.`, {
    remedy: "Resume it from that folder, or name the folder with --project.",
  });
}
