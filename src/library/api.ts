// All that `import … from "runtime"` promises. The build ships this file as the package's declarations, so it holds
// only types and imports nothing.

/** Starts an orchestrator in this process. Rejects, with nothing started, when the options or settings are bad. */
export declare function createRuntime(options?: RuntimeOptions): Promise<Runtime>;

/** Returns the tool as given, with the type of `run`'s input taken from its zod schema. */
export declare function defineTool<Input>(tool: Tool<Input>): Tool<Input>;

export interface RuntimeOptions {
  /** The folder to work in. Default: the current one. */
  project?: string;
  /** Laid over the settings files and the environment, as flags are. */
  settings?: Settings;
  /** Read in place of `process.env`, for the model's key, for `RUNTIME_HOME`, and as the environment of commands. */
  env?: Readonly<Record<string, string | undefined>>;
  /** Lets the project's own settings, hooks and `.env` take effect, as `--trust` does. */
  trust?: boolean;
  /** For every session, subagent and batch task. They run on this thread. */
  tools?: readonly Tool[];
}

/** The commonest settings. Any other key of a settings file is taken too, and all are checked. */
export interface Settings {
  model?: string;
  mode?: "ask" | "edits" | "plan" | "auto" | "bypass";
  permissions?: { allow?: string[]; ask?: string[]; deny?: string[]; additionalDirectories?: string[] };
  limits?: { maxSteps?: number; budgetUsd?: number | null; [key: string]: unknown };
  [key: string]: unknown;
}

export interface Runtime {
  /** One prompt to its end, in a new session. */
  run(prompt: string, options?: Listeners & Abortable): Promise<TurnResult>;
  /** A new session, or with `id` a stored one of this project. */
  openSession(options?: Listeners & { id?: string }): Promise<Session>;
  /** Runs a list of tasks, or a task file. The same batch again does only what has not succeeded. */
  batch(tasks: string | readonly (string | Task)[], options?: BatchOptions): Promise<BatchResult>;
  /** Interrupts what still runs, resumably, and ends every thread and process. Until then the program cannot exit. */
  close(): Promise<void>;
}

export interface Session {
  readonly id: string;
  /** One turn at a time: rejects with the code `busy` while another runs. */
  prompt(text: string, options?: Abortable): Promise<TurnResult>;
  /** Goes on with the last turn from its last recorded step. One that was done gives its result again. */
  resume(options?: Abortable): Promise<TurnResult>;
  /** Adds a message to the running turn, which the model sees at its next step. */
  steer(text: string): Promise<void>;
  /** Interrupts the running turn and frees the session. It stays on disk. */
  close(): Promise<void>;
}

export interface Abortable {
  /** Stops the work resumably, and the call resolves with a result that says so. Aborted beforehand, it rejects. */
  signal?: AbortSignal;
}

/** When one of these throws, the work is interrupted and the call rejects with that error. */
export interface Listeners {
  onEvent?(event: RuntimeEvent): unknown;
  /** Without it, every call that needs approval is denied. */
  onApproval?(request: ApprovalRequest): Approval | Promise<Approval>;
}

export interface ApprovalRequest {
  agent: string;
  tool: string;
  input: Record<string, unknown>;
  /** The exact command or diff. */
  preview: string;
  /** Why it asks. */
  reason: string;
  /** What "always" saves for this project. With none, "always" means "once". */
  rules: string[];
  /** Aborts when the question no longer waits: the work was stopped, or someone else answered. */
  signal: AbortSignal;
}

/** The reason for a "no" goes to the model. */
export type Approval = { decision: "once" | "always" } | { decision: "no"; reason?: string };

/** `agent` is the id of the session or batch, or of an agent below it, such as `s-3f9a1c07be.2`. More types may come. */
export type RuntimeEvent = { agent: string } & (
  | { type: "agent.started"; agentType: string; label: string }
  | { type: "agent.ended"; status: TurnResult["status"] }
  | { type: "text" | "reasoning"; text: string }
  | { type: "retry"; text: string }
  | { type: "reply"; text: string; usage: Usage }
  | { type: "tool.called"; callId: string; tool: string; input: Record<string, unknown> }
  | { type: "tool.ended"; callId: string; tool: string; text: string; isError: boolean; diff?: string }
  | { type: "task.ended"; result: TaskResult }
  | { type: "notice"; text: string }
);

export interface TurnResult {
  /** `stopped` is by a limit. Any but `done` can be resumed. */
  status: "done" | "failed" | "stopped" | "interrupted";
  /** The model's last words. Empty unless `done`. */
  answer: string;
  sessionId: string;
  /** Of this turn, its subagents included. */
  usage: Usage;
  /** The cause and the remedy. */
  error?: string;
  errorCode?: string;
  denials: Denial[];
}

/** A call that was refused, with the rules that would allow it. */
export interface Denial {
  tool: string;
  summary: string;
  rules: string[];
}

export interface Usage {
  /** The cached ones included. */
  inputTokens: number;
  outputTokens: number;
  cachedTokens: number;
  /** Null when the model's price is unknown. */
  costUsd: number | null;
}

export interface Task {
  prompt: string;
  /** Default: made from its prompt and folder. */
  id?: string;
  /** From the project, which is the default. */
  cwd?: string;
  /** A command that must exit with 0. */
  verify?: string;
  setup?: string;
  /** The ids of tasks that must succeed first. */
  after?: readonly string[];
  model?: string;
}

/** Each is the flag of that name of `runtime batch`. */
export interface BatchOptions extends Listeners, Abortable {
  /** Without one, a file is known by its path, and a list by its whole content. */
  name?: string;
  fresh?: boolean;
  concurrency?: number;
  verify?: string;
  setup?: string;
  attempts?: number;
  isolation?: "worktree" | "none";
  /** A JSON Schema that each answer must fit. */
  schema?: object;
  keepGoing?: boolean;
}

export interface BatchResult {
  id: string;
  /** One for each task, in the order given, those of earlier runs included. */
  results: TaskResult[];
  counts: Record<TaskResult["status"], number>;
  /** Earlier runs included. */
  usage: Usage;
  /** Why it ended with tasks left: the budget, the provider, the signal. */
  error?: string;
  errorCode?: string;
}

export interface TaskResult {
  id: string;
  status: "verified" | "done" | "failed" | "skipped" | "stopped";
  /** Text, or with a schema the JSON value. Null when there is none. */
  answer: unknown;
  error: string | null;
  attempts: number;
  branch: string | null;
  changedFiles: string[];
  /** Those of them that look like tests. */
  changedTestFiles?: string[];
  /** Only when that is certain: a command run in place can change files unseen. */
  changedNothing?: true;
  /** A worktree that was not removed, because it holds something that no commit does. */
  keptWorktree?: string;
  denials?: Denial[];
  usage: Usage;
  durationMs: number;
  /** Its agent. Null when it never started. */
  sessionId: string | null;
}

export interface Tool<Input = unknown> {
  /** Letters, digits, `_` and `-`; 64 at most. */
  name: string;
  description: string;
  /** A schema of an object, from any release of zod 4, or the JSON Schema of one. */
  input: { _zod: { output: Input } } | { type: "object"; _zod?: undefined; [keyword: string]: unknown };
  /** It changes nothing: it may run beside other calls, in plan mode, and again after a crash. */
  isReadOnly?: boolean;
  /** `cwd` is the calling agent's folder: in a batch, its worktree. What it throws goes to the model. */
  run(input: Input, context: { signal: AbortSignal; cwd: string }): ToolResult | Promise<ToolResult>;
}

export type ToolResult = string | { text: string; isError?: boolean; images?: { mediaType: string; base64: string }[] };

/** What a call rejects with when it could not start. Work that started and failed is a result instead. */
export interface RuntimeError extends Error {
  /** Such as `bad_usage`, `bad_settings`, `bad_input` or `busy`. */
  code: string;
  remedy: string;
}
