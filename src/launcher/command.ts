export type Environment = Readonly<Record<string, string>>;

/** A wrapper ends itself with this signal when it could not start what it wraps. Any exit code could be the latter's. */
export const NOT_STARTED = "USR2";

export interface Command {
  argv: readonly string[];
  /** For such a wrapper: the words to try it again with. */
  argvAgain?(): readonly string[];
  cwd: string;
  /** The whole environment: nothing is inherited. */
  env: Environment;
  /** Whose process group this is: an agent's or a batch's id. See `Launcher.endOwnedBy`. */
  owner: string;
  /** Without it, stdin is empty. */
  stdin?: string;
  /** `Infinity` for none. */
  timeoutMs: number;
  /** The least time between SIGTERM and SIGKILL, for a command that must tidy up. */
  graceMs?: number;
  /** For each stream. Past it, the start and the end are kept, with a note of the size left out between them. */
  maxOutputBytes: number;
  /** Interleaves stderr with stdout, as a terminal would. */
  mergesStderr?: boolean;
  /** It puts nothing in the background, so the launcher need not look for processes that outlive it. */
  leavesNothing?: boolean;
}

export interface CommandResult {
  /** Null when a signal ended it. */
  exitCode: number | null;
  signal?: string;
  timedOut: boolean;
  stdout: string;
  stderr: string;
  omittedBytes: number;
}
