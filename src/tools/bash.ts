import { existsSync } from "node:fs";
import * as z from "zod";
import type { ToolResult } from "../core/tool-result.ts";
import type { Command } from "../launcher/command.ts";
import { GIT_IS_READ_ONLY } from "../permissions/sandbox/explain-block.ts";
import { MAX_WAIT_MS, outcomeOf, withNotes } from "./command-outcome.ts";
import { plainCat } from "./plain-cat.ts";
import { type Caller, defineTool, type ToolContext, textBudget } from "./tool.ts";

const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_OUTPUT_BYTES = 30_000;

/** Nobody is there to page, edit or type a password. */
export const UNATTENDED = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  SSH_ASKPASS_REQUIRE: "never",
  TERM: "dumb",
};

// Both preludes share the command's first line, so that line numbers in its errors stay true.
const MERGE_OUTPUT = "exec 2>&1; ";
/** The real stderr carries the last folder out, between NULs: no file is needed, so it works in the sandbox too. */
const TRACK_FOLDER = `exec 217>&2 2>&1; trap '{ builtin printf "\\0"; builtin pwd -P; builtin printf "\\0"; } 2>/dev/null >&217 || :' EXIT; `;
const LONE_AMPERSAND = /(?<![&>])&(?![&>])/;
const ENDS_WITH_SANDBOX = "In the sandbox, what & starts may end with the call. To keep it, use run_in_background.";
const OWN_LOOPBACK =
  "In the sandbox, no other call can reach a port that this job listens on. Start a server and its client in one call " +
  "(`server & sleep 2; client`), or have the user set sandbox.network: true.";
/** A command that leaves nothing gets sockets for its output, and those cannot be opened by name. */
const NAMES_OUTPUT = /\/dev\/std(out|err)/;
/** On a read-only index, some versions of git fail at this without a word. */
const STASHES = /\bgit stash\b(?! (list|show))/;
const MAY_MOVE = /\b(cd|pushd|popd)\b/;

/** Plain words mean the same with no shell, and starting bash costs more than these programs do. */
const NEEDS_NO_SHELL = /^(cat|head|tail|ls|wc|grep|git)( [\w./:=,+-]+)*$/;

/** Only a command that can move the shell gets the trap: without one, bash need not fork for a lone command. */
function argvOf(text: string, { caller, isSafe }: ToolContext): string[] {
  if (!isSafe || MAY_MOVE.test(text)) return ["bash", "-c", TRACK_FOLDER + text];
  return NEEDS_NO_SHELL.test(text) && !caller.env.BASH_ENV ? text.split(" ") : ["bash", "-c", MERGE_OUTPUT + text];
}

const folderOf = ({ cwd, root }: Pick<Caller, "cwd" | "root">): string =>
  cwd === root || existsSync(cwd) ? cwd : root;
const putBack = (gone: string, root: string): string => `${gone} no longer exists, so the shell is back in ${root}.`;

async function commandFor(argv: string[], timeoutMs: number, context: ToolContext): Promise<Command> {
  const { caller, isConfined, isSafe } = context;
  const command = {
    argv,
    cwd: folderOf(caller),
    // Otherwise `git status` locks and rewrites the index, under any command that runs beside it.
    env: { ...caller.env, ...UNATTENDED, ...(isSafe && { GIT_OPTIONAL_LOCKS: "0" }) },
    owner: caller.id,
    timeoutMs,
    maxOutputBytes: textBudget(context, MAX_OUTPUT_BYTES),
    leavesNothing: isSafe && !argv.some((word) => LONE_AMPERSAND.test(word) || NAMES_OUTPUT.test(word)),
  };
  return isConfined ? caller.policy.confine(command) : command;
}

async function runToEnd(text: string, timeoutMs: number, context: ToolContext): Promise<ToolResult> {
  const { caller, signal } = context;
  const startedIn = folderOf(caller);
  const command = await commandFor(argvOf(text, context), timeoutMs, context);
  const raw = plainCat(command, caller.root) ?? (await caller.launcher.run(command, signal));
  // A syntax error comes before the prelude has run, so it is on stderr, and quotes the prelude.
  const [complaint = "", reported, fromSandbox = ""] = raw.stderr.split("\0");
  const result = { ...raw, stderr: complaint.replace(TRACK_FOLDER, "").replace(MERGE_OUTPUT, "") + fromSandbox };
  const endedIn = reported?.startsWith("/") && reported.endsWith("\n") ? reported.slice(0, -1) : startedIn;
  const cwd = folderOf({ cwd: endedIn, root: caller.root });
  const isError = result.exitCode !== 0 || result.timedOut;
  const block = context.isConfined ? caller.policy.explainBlock(result) : undefined;
  const gone = cwd !== endedIn ? endedIn : startedIn !== caller.cwd && caller.cwd;
  const notes = [
    result.timedOut
      ? `timed out after ${timeoutMs} ms and was stopped; raise timeout, or use run_in_background`
      : isError && outcomeOf(result),
    block,
    context.isConfined && !block && STASHES.test(text) && GIT_IS_READ_ONLY,
    context.isConfined && LONE_AMPERSAND.test(text) && ENDS_WITH_SANDBOX,
    gone ? putBack(gone, caller.root) : cwd !== caller.cwd && `The shell is now in ${cwd}.`,
  ];
  return {
    text: withNotes(result.stdout + result.stderr, notes) || "[no output]",
    isError,
    display: { summary: block ? `${outcomeOf(result)}. ${block}` : outcomeOf(result) },
    effects: cwd === caller.cwd ? undefined : { cwd },
  };
}

export const bash = defineTool({
  name: "Bash",
  description:
    "Run a bash command: tests, builds, git. The folder persists between calls; variables do not. There is no stdin " +
    "or terminal. Long output loses its middle, so filter it. Prefer the file tools to cat, " +
    "grep, find and sed. Start servers with run_in_background. Check what a command will delete or overwrite first, " +
    "and never push or discard work unasked.",
  input: z.strictObject({
    command: z.string().refine((text) => text.trim() && !text.includes("\0"), "It cannot be empty or hold a NUL"),
    timeout: z.int().min(1).max(MAX_WAIT_MS).optional().describe(`In ms; default ${DEFAULT_TIMEOUT_MS}`),
    description: z.string().optional().describe("What it does, in a few words"),
    run_in_background: z.boolean().optional(),
  }),
  access: ({ command }, caller) => ({
    kind: "command",
    command,
    cwd: folderOf(caller),
    mayMove: MAY_MOVE.test(command),
  }),
  preview: ({ command }) => command,
  async run({ command, timeout, run_in_background }, context) {
    const { caller } = context;
    if (!context.isSafe && folderOf(caller) !== caller.cwd) {
      // It was written for another folder, and `rm -r *` must not run in the root instead.
      const text = `${putBack(caller.cwd, caller.root)} The command was not run: send it again if it still applies.`;
      return { text, isError: true, effects: { cwd: caller.root } };
    }
    if (!run_in_background) return runToEnd(command, timeout ?? DEFAULT_TIMEOUT_MS, context);
    const isCutOff = context.isConfined && !(await caller.policy.shareLoopback(caller.id));
    const job = await commandFor(["bash", "-c", MERGE_OUTPUT + command], timeout ?? Number.POSITIVE_INFINITY, context);
    context.signal.throwIfAborted();
    const id = caller.jobs.start(command, job);
    return {
      text: withNotes(`Started ${id}. Read it with BashOutput; stop it with KillShell.`, [isCutOff && OWN_LOOPBACK]),
      display: { summary: `started ${id}` },
    };
  },
});
