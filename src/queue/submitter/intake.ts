// Makes what a worker sent back the task's own result and branch.

import type { Repository } from "../../batch/git/repository.ts";
import { bareResult, isSuccess, remarkOnChanges } from "../../batch/result.ts";
import { endingFor } from "../../batch/task-run.ts";
import { Fault } from "../../core/fault.ts";
import { NO_USAGE } from "../../core/usage.ts";
import type { Ending } from "../messages.ts";
import { hasCommit, unpack } from "../packs.ts";
import type { Desk } from "./desk.ts";
import type { Ticket } from "./ticket.ts";

type Result = Ending["result"];

/** A result with what the journal knows of the task. */
function resultOf({ rules }: Desk, { entry }: Ticket, status: Result["status"], error: string | null): Result {
  const { started, progress } = entry;
  const state = rules.crew.history.agents.get(started.agentId);
  return {
    ...bareResult(started.id, status, error),
    usage: state?.usage ?? NO_USAGE,
    durationMs: progress?.durationMs ?? 0,
    sessionId: state ? started.agentId : null,
  };
}

export function endingOf(desk: Desk, ticket: Ticket, error: unknown): Ending {
  const { status, error: text, cause, fault } = endingFor(error);
  return { result: resultOf(desk, ticket, status, text), cause, fault };
}

/** Of the worker's result, only what git and the journal cannot say is believed. Nothing when Redis has lost its work. */
export async function takeIn(
  desk: Desk,
  ticket: Ticket,
  repository: Repository,
  { result: told, commit, cause, fault }: Ending,
): Promise<Ending | undefined> {
  const { crew, workshop } = desk.rules;
  const { started, base, followsLanded } = ticket.entry;
  const { status, answer, error, attempts, denials, keptWorktree, durationMs } = told;
  const known = resultOf(desk, ticket, status === "skipped" ? "failed" : status, error);
  const result = { ...known, answer, attempts, denials, keptWorktree, durationMs: known.durationMs + durationMs };
  // A later run finds a success by its agent.
  if (isSuccess(status)) result.sessionId = started.agentId;
  if (commit === undefined || base === undefined) return { result, cause, fault };
  const bytes = await desk.board.pack(`from:${ticket.job}`);

  const branchOut = async (): Promise<Ending | undefined> => {
    if (bytes) await unpack(repository, crew.services.home, bytes, "work");
    if (!(await hasCommit(repository, commit))) {
      if (!bytes) return undefined;
      throw new Fault("queue_failed", "The worker's pack lacks its commit.", { remedy: "Check that worker." });
    }
    if (status !== "stopped") {
      // From any other base, the diff that a reviewer is shown could hide part of the change.
      const soundBase = started.after?.length || followsLanded ? base : ticket.head;
      Object.assign(result, await workshop.branch(repository, started, soundBase, commit));
      remarkOnChanges(result, !keptWorktree);
    }
    return { result, cause, fault, commit };
  };
  return desk.inTurn(branchOut).catch((error) => endingOf(desk, ticket, error));
}
