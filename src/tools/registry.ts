// Parsing, errors and clipping, done once for every tool.
import * as z from "zod";
import { describeFault, errnoOf, Fault, faultData } from "../core/fault.ts";
import type { ToolCall } from "../core/messages.ts";
import { clipMiddle, oneLine } from "../core/text.ts";
import { failure, type ToolResult } from "../core/tool-result.ts";
import type { ToolSpec } from "../model/client.ts";
import type { Access } from "../permissions/access.ts";
import type { Caller, Tool, ToolContext } from "./tool.ts";

const MAX_ISSUES = 5;

export interface PreparedCall {
  /** As things stood when the call was prepared, so prepare a call only when its turn comes. */
  readonly access: Access;
  /** What a person approves. Rejects when the call cannot succeed. */
  preview(): Promise<string>;
  /** A failure is a result. Rejects only once the signal has aborted, or when the journal cannot be written. */
  run(context: ToolContext): Promise<ToolResult>;
}

/** What the model is told of something that a tool threw. */
function errorResult(error: unknown): ToolResult {
  const isFull = errnoOf(error) === "ENOSPC" || errnoOf(error) === "EDQUOT";
  return failure(isFull ? "The disk is full, so nothing was written. Tell the user." : describeFault(faultData(error)));
}

const specs = new WeakMap<Tool, ToolSpec>();

/** Leaves out what costs tokens in every request and tells a model nothing. */
function parametersOf(input: z.ZodType): Record<string, unknown> {
  const { $schema: _, ...parameters } = z.toJSONSchema(input, {
    io: "input",
    override({ jsonSchema }) {
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === 0 || jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  return parameters;
}

export function specOf(tool: Tool): ToolSpec {
  const { name, description, input, shownInput = input, parameters } = tool;
  const spec = specs.get(tool) ?? { name, description, parameters: parameters ?? parametersOf(shownInput) };
  specs.set(tool, spec);
  return spec;
}

/** Models send null for what they leave out. A tool whose schema takes null still gets it. */
function parse(tool: Tool, input: ToolCall["input"]): z.ZodSafeParseResult<unknown> {
  const parsed = tool.input.safeParse(input);
  if (parsed.success) return parsed;
  return tool.input.safeParse(Object.fromEntries(Object.entries(input).filter(([, value]) => value !== null)));
}

function badArguments(tool: Tool, { issues }: z.ZodError): ToolResult {
  const problems = issues
    .slice(0, MAX_ISSUES)
    .map(({ path, message }) => `- ${oneLine(path.length > 0 ? `${path.join(".")}: ${message}` : message, 300)}`);
  const names = Object.keys(specOf(tool).parameters.properties ?? {}).join(", ");
  return failure(
    `${tool.name} was not run. Correct its arguments (it takes ${names || "none"}):\n${problems.join("\n")}`,
  );
}

async function runTool(tool: Tool, input: unknown, context: ToolContext): Promise<ToolResult> {
  let result: ToolResult;
  try {
    context.signal.throwIfAborted();
    result = await tool.run(input, context);
  } catch (error) {
    if (context.signal.aborted || (error instanceof Fault && error.code === "journal_unwritable")) throw error;
    result = errorResult(error);
  }
  return { ...result, text: clipMiddle(result.text, context.maxChars).toWellFormed() || "[no output]" };
}

/** The tools that one agent may call. */
export class Toolset {
  private readonly given: readonly Tool[];
  private readonly tools: ReadonlyMap<string, Tool>;
  readonly specs: ToolSpec[];
  readonly names: string[];

  constructor(tools: readonly Tool[]) {
    const hidden = tools.filter((tool) => tool.offeredThrough);
    const offered = [...tools.filter((tool) => !tool.offeredThrough), ...(hidden[0]?.offeredThrough?.(hidden) ?? [])];
    this.given = tools;
    this.tools = new Map([...offered, ...hidden].map((tool) => [tool.name, tool]));
    this.specs = offered.map(specOf);
    this.names = offered.map(({ name }) => name);
  }

  filter(keep: (name: string) => boolean): Toolset {
    return new Toolset(this.given.filter(({ name }) => keep(name)));
  }

  /** The call that is really meant, so that rules, hooks and people see the same whichever way a tool is offered. */
  forwarded(call: ToolCall): Pick<ToolCall, "name" | "input"> | undefined {
    const tool = this.tools.get(call.name);
    const parsed = tool?.forwards && parse(tool, call.input);
    return parsed?.success ? tool?.forwards?.(parsed.data) : undefined;
  }

  /** A call that cannot run is answered at once, with an error that the model can act on. */
  prepare(call: ToolCall, caller: Caller): PreparedCall | ToolResult {
    const tool = this.tools.get(call.name);
    if (!tool)
      return failure(`You have no tool named "${oneLine(call.name, 100)}". Yours are: ${this.names.join(", ")}.`);
    if (call.malformed) return failure(call.malformed);
    const parsed = parse(tool, call.input);
    if (!parsed.success) return badArguments(tool, parsed.error);
    const input = parsed.data;
    return {
      access: tool.access(input, caller),
      preview: async () => tool.preview?.(input, caller) ?? JSON.stringify(call.input, null, 2),
      run: (context) => runTool(tool, input, context),
    };
  }
}
