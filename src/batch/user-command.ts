// Runs a task's `setup` or `verify`, and words its failure for the summary, the result and the agent.
import { maskedText, oneLine } from "../core/text.ts";
import type { Crew } from "../orchestrator/crew.ts";
import type { Policy } from "../permissions/policy.ts";
import { UNATTENDED } from "../tools/bash.ts";
import { withoutGitLocation } from "./git/repository.ts";
import type { CheckFailure } from "./ledger.ts";
import { inUnsafeSlot, type Site } from "./site.ts";

const MAX_OUTPUT_BYTES = 16 * 1024;
const TAIL_CHARS = 1000;

interface UserCommand {
  /** As it starts a sentence. */
  name: string;
  script: string;
  /** Without one, it runs unconfined. */
  sandbox?: Policy;
}

/** `output` is the end of what a command that passed printed. */
export type CommandEnd = { failure: CheckFailure; output?: undefined } | { failure?: undefined; output?: string };

export async function runUserCommand(
  crew: Crew,
  site: Site,
  { name, script, sandbox }: UserCommand,
): Promise<CommandEnd> {
  const { root, owner, signal, task } = site;
  const { settings, loaded } = crew.setup;
  const seconds = settings.limits.taskSeconds;
  const command = {
    argv: ["bash", "-c", script],
    cwd: root,
    env: { ...withoutGitLocation(loaded.childEnv), ...UNATTENDED },
    // Confined as the task's, it would share ports with the servers that the agent left running.
    owner: crew.id,
    timeoutMs: seconds * 1000,
    maxOutputBytes: MAX_OUTPUT_BYTES,
    mergesStderr: true,
  };
  const result = await inUnsafeSlot(crew, site, async () =>
    crew.services.launcher.run({ ...(sandbox ? await sandbox.confine(command) : command), owner }, signal),
  );
  const printed = maskedText(result.stdout, loaded.secrets).trim();
  if (result.exitCode === 0 && !result.timedOut) return { output: tailOf(printed) || undefined };
  const how = result.timedOut
    ? `${name} did not end within ${seconds} s (limits.taskSeconds)`
    : `${name} failed (${result.signal ?? `exit ${result.exitCode}`})`;
  const output = [printed, sandbox?.explainBlock(result)].filter(Boolean).join("\n");
  return {
    failure: {
      cause: [how, gistOf(output, root, task.id)].filter(Boolean).join(": "),
      error: output ? `${how}: ${tailOf(output)}` : `${how}.`,
      feedback: `${how}.\n\n$ ${script}\n${output || "[No output. Run its parts one by one to see which fails.]"}\n\nFix the cause, and do not weaken the check or the tests.`,
    },
  };
}

const tailOf = (text: string): string => text.slice(-TAIL_CHARS).toWellFormed();

/** The line that says most about a failure, less what differs from task to task, so that like failures group. */
function gistOf(output: string, root: string, taskId: string): string {
  const lines = output.split("\n").filter((line) => /\p{L}/u.test(line));
  const line = lines.find((text) => /error\b|not found|no such|denied/i.test(text)) ?? lines.at(-1) ?? "";
  const general = line.replaceAll(root, ".");
  return oneLine((taskId.length > 3 ? general.replaceAll(taskId, "…") : general).replace(/\b\d+(\.\d+)?/g, "N"), 120);
}
