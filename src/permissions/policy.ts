import type { Command, CommandResult } from "../launcher/command.ts";
import type { Mode } from "../settings/schema.ts";
import type { Access, Verdict } from "./access.ts";

/** One agent's rights. A policy derived from another never has more. */
export interface Policy {
  readonly mode: Mode;
  /** For a worktree task: its worktree, and the main checkout that it is a copy of. */
  readonly worktree?: { top: string; checkout: string };
  judge(tool: string, access: Access): Promise<Verdict>;
  /** Whether a search must leave this absolute path out of its results. */
  hides(path: string): boolean;
  /** Whether an allow rule for WebFetch names this very host, with no wildcard. */
  namesHost(host: string): boolean;
  /** The same rights, less every change. */
  readOnly(): Policy;
  /** The same rules for a task that works in `root`. A worktree names the `checkout` that it must leave alone. */
  at(root: string, worktree?: { checkout: string; gitFolder: string; shared?: readonly string[] }): Policy;
  /** Whether commands can be confined: `auto` mode, on a machine with a sandbox. */
  canConfine(): Promise<boolean>;
  /** Whether the machine has a sandbox, whatever the mode. */
  hasSandbox(): Promise<boolean>;
  /** What the model must know of the sandbox before its first command. It starts no process. */
  describeSandbox(): string | undefined;
  /** Lets the confined commands that an agent and its subagents start from now on reach each other's ports, if it can. */
  shareLoopback(agent: string): Promise<boolean>;
  /** The command as it runs inside the sandbox. Throws rather than leave it unconfined. */
  confine(command: Command): Promise<Command>;
  /** When a confined command looks blocked by the sandbox: which setting would allow it. */
  explainBlock(result: CommandResult): string | undefined;
}
