import type * as z from "zod";
import type { Todo, ToolCall } from "../core/messages.ts";
import type { FileChange, ToolResult } from "../core/tool-result.ts";
import type { Environment } from "../launcher/command.ts";
import type { Launcher } from "../launcher/launcher.ts";
import type { Access } from "../permissions/access.ts";
import type { Policy } from "../permissions/policy.ts";
import type { Jobs } from "./jobs.ts";

export interface Delegation {
  description: string;
  prompt: string;
  agentType: string;
  sharesContext: boolean;
}

/** The calling agent, as a tool sees it. */
export interface Caller {
  readonly id: string;
  /** The agent's workspace: the project, a task's folder or its worktree. */
  readonly root: string;
  /** Where its shell stands. Relative paths start here. */
  readonly cwd: string;
  /** The client's environment, less provider keys. */
  readonly env: Environment;
  readonly todos: readonly Todo[];
  /** Real path → hash of the content that the agent last read or wrote. */
  readonly seenFiles: ReadonlyMap<string, string>;
  readonly acceptsImages: boolean;
  readonly policy: Policy;
  readonly launcher: Launcher;
  readonly jobs: Jobs;
}

export interface ToolContext {
  readonly caller: Caller;
  readonly signal: AbortSignal;
  /** The gate wants this call's command inside the sandbox. */
  readonly isConfined: boolean;
  /** The gate found that this call changes nothing. */
  readonly isSafe: boolean;
  /** The most text that the model can take from this call; the registry cuts anything longer. */
  readonly maxChars: number;
  /** For `question` access: what the person answered, one text for each question. */
  readonly replies?: readonly string[];
  /** A tool with `write` access calls this once before it touches the file. Resolves when the record is on disk. */
  recordChange(change: FileChange): Promise<void>;
  /** Runs a subagent to its end. */
  delegate(delegation: Delegation): Promise<ToolResult>;
}

export interface Tool<Input = unknown> {
  readonly name: string;
  readonly description: string;
  readonly input: z.ZodType<Input>;
  /** The part of `input` that the model is told of, where the rest is not worth its tokens. */
  readonly shownInput?: z.ZodType;
  /** The JSON Schema to show the model, where `input` is not its source. */
  readonly parameters?: Record<string, unknown>;
  /** It stays out of requests. The model gets what this makes of all such tools that the agent has. */
  offeredThrough?(hidden: readonly Tool[]): Tool[];
  /** The call that this one stands for, and that is judged and run in its place. */
  forwards?(input: Input): Pick<ToolCall, "name" | "input"> | undefined;
  access(input: Input, caller: Caller): Access;
  /** What a person approves: the exact command or diff. Throws, as `run` would, when the call cannot succeed. */
  preview?(input: Input, caller: Caller): Promise<string> | string;
  /** Throws a `Fault` for the model to act on. Ends promptly, its processes with it, once `signal` aborts. */
  run(input: Input, context: ToolContext): Promise<ToolResult> | ToolResult;
}

export const defineTool = <Input>(tool: Tool<Input>): Tool<Input> => tool;

const NOTE_CHARS = 400;

/** How much a tool should gather, so that it can end at a whole line and add its notes without the registry cutting. */
export const textBudget = ({ maxChars }: ToolContext, ownLimit: number): number =>
  Math.min(ownLimit, Math.max(maxChars - NOTE_CHARS, Math.ceil(maxChars / 2)));
