// The process for a hook: what it is given, where it starts and how it is confined.
import { existsSync } from "node:fs";
import { oneLine } from "../core/text.ts";
import { ownCopy } from "../extensions/places.ts";
import type { Command } from "../launcher/command.ts";
import { lineOf } from "../permissions/named-scripts.ts";
import type { Policy } from "../permissions/policy.ts";
import { inertRepositoryAt } from "../permissions/read-only/git-repository.ts";
import { READERS } from "../permissions/read-only/table.ts";
import { systemProgramOf } from "../permissions/shell/args.ts";
import { parseScript } from "../permissions/shell/parse-script.ts";
import type { Hook, HookEvent } from "../settings/hook-settings.ts";
import type { LoadedSettings } from "../settings/load.ts";
import { neutralFolder } from "../state/folders.ts";
import type { Caller } from "../tools/tool.ts";

const TIMEOUT_SECONDS = 600;
const PROMPT_TIMEOUT_SECONDS = 30;
/** A rewritten input may hold a whole file. */
const MAX_OUTPUT_BYTES = 16 << 20;
const MODE_NAMES = { ask: "default", edits: "acceptEdits", plan: "plan", auto: "auto", bypass: "bypassPermissions" };

export interface Occasion {
  event: HookEvent;
  caller: Caller;
  loaded: LoadedSettings;
  fields: Record<string, unknown>;
  signal: AbortSignal;
  /** Takes provider keys out of a text. */
  mask(text: string): string;
  notify(text: string): void;
}

/** A hook such as `npm test` runs what the agent wrote, so it gets no more room than the agent has. */
const isConfined = async (policy: Policy): Promise<boolean> =>
  policy.worktree && policy.mode !== "bypass" ? policy.hasSandbox() : policy.canConfine();

/** With the table of read-only commands: programs that take no code from their folder. */
const PLAIN_PROGRAM = /^(\[|afplay|cp|env|mkdir|mv|notify-send|osascript|read|rm|say|sleep|tee|touch)$/;

/** Whether it matters what the folder holds, as it does to `npx`, `python3` or `make`, and may to any script. */
function mayRunProjectCode(hook: Hook, { cwd, env }: Command): boolean {
  const { steps, isOpaque } = parseScript(lineOf(hook), cwd, env);
  return (
    isOpaque ||
    steps.some(({ role, args: [name] }) => {
      const program = systemProgramOf(name) ?? "";
      if (program === "git") return !inertRepositoryAt(cwd);
      return name && role !== "wrapper" && !READERS.has(program) && !PLAIN_PROGRAM.test(program);
    })
  );
}

const toldOfTrust = new WeakSet<LoadedSettings>();

/** Unconfined, the user's own hook must not run a fresh clone's code just by starting in it. */
export async function commandFor(hook: Hook, occasion: Occasion): Promise<Command> {
  const { loaded, notify } = occasion;
  const { policy } = occasion.caller;
  const command = plainCommand(hook, occasion);
  if (await isConfined(policy)) return policy.confine(command);
  if (loaded.isTrusted || policy.mode === "bypass" || !mayRunProjectCode(hook, command)) return command;
  if (!toldOfTrust.has(loaded)) {
    notify(
      `This project is not trusted, so your hook \`${oneLine(hook.command, 80)}\` starts outside it. If it needs the project's folder, run \`runtime trust\`.`,
    );
  }
  toldOfTrust.add(loaded);
  return { ...command, cwd: neutralFolder(loaded.home, loaded.context.project) };
}

function plainCommand(hook: Hook, { event, caller, loaded, fields, mask }: Occasion): Command {
  const folder = ownCopy(loaded.context.project, caller.policy);
  const cwd = existsSync(caller.cwd) ? caller.cwd : caller.root;
  const filled = (word: string): string => word.replace(/\$\{CLAUDE_PROJECT_DIR\}/g, () => folder);
  const input = { hook_event_name: event, cwd, permission_mode: MODE_NAMES[caller.policy.mode], ...fields };
  return {
    // Published hooks use `[[`, which Debian's sh lacks.
    argv: hook.args ? [hook.command, ...hook.args].map(filled) : ["bash", "-c", hook.command],
    cwd,
    env: { ...caller.env, CLAUDE_PROJECT_DIR: folder },
    owner: caller.id,
    stdin: `${mask(JSON.stringify(input))}\n`,
    timeoutMs: 1000 * (hook.timeout ?? (event === "UserPromptSubmit" ? PROMPT_TIMEOUT_SECONDS : TIMEOUT_SECONDS)),
    maxOutputBytes: MAX_OUTPUT_BYTES,
  };
}
