/** Codes that mean "nothing was run": the CLI exits with status 2 for these. */
export const USAGE_CODES = ["bad_usage", "bad_settings", "bad_input"] as const;

export type FaultCode =
  | (typeof USAGE_CODES)[number]
  | "busy"
  | "cancelled"
  | "internal"
  | "not_found"
  // Limits
  | "budget_spent"
  | "context_full"
  | "hook_stopped"
  | "no_progress"
  | "step_limit"
  | "task_budget_spent"
  | "time_limit"
  // Models
  | "model_auth"
  | "model_overflow"
  | "model_quota"
  | "model_rate_limited"
  | "model_rejected"
  | "model_unavailable"
  | "replay_exhausted"
  // The machine
  | "daemon_unavailable"
  | "git_failed"
  | "journal_damaged"
  | "journal_unwritable"
  | "launcher_lost"
  | "queue_failed"
  | "results_unwritable"
  | "setup_failed"
  | "tool_failed"
  | "version_mismatch"
  | "worker_lost";

/** What would stop every other agent too. Work that meets one is left open, to be resumed, rather than failed. */
export const HALTING_CODES: ReadonlySet<FaultCode> = new Set([
  "budget_spent",
  "journal_unwritable",
  "model_auth",
  "model_quota",
  // Only the agents of that one task.
  "task_budget_spent",
]);

/** A fault as it crosses a thread, a socket or the disk, where an Error would lose its fields. */
export interface FaultData {
  code: FaultCode;
  message: string;
  remedy: string;
}

/** Code branches on `code`; a person or a model acts on `remedy`. */
export class Fault extends Error implements FaultData {
  readonly code: FaultCode;
  readonly remedy: string;

  constructor(code: FaultCode, message: string, options: { remedy: string; cause?: unknown }) {
    super(message, { cause: options.cause });
    this.code = code;
    this.remedy = options.remedy;
  }

  static from({ code, message, remedy }: FaultData): Fault {
    return new Fault(code, message, { remedy });
  }
}

export function faultData(error: unknown): FaultData {
  if (error instanceof Fault) return { code: error.code, message: error.message, remedy: error.remedy };
  return { code: "internal", message: messageOf(error), remedy: "" };
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The innermost cause's message: `fetch` wraps the system's reason in "fetch failed". */
export function rootCauseOf(error: unknown): string {
  const inner = error instanceof AggregateError ? error.errors[0] : error instanceof Error && error.cause;
  return inner instanceof Error ? rootCauseOf(inner) : messageOf(error);
}

/** Cause and remedy as one text. */
export const describeFault = ({ message, remedy }: FaultData): string => (remedy ? `${message} ${remedy}` : message);

/** The `code` of a Node system error, such as ENOENT. */
export const errnoOf = (error: unknown): string | undefined =>
  error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
