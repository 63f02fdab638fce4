// Tools that users write. The library publishes this shape as `Tool`: keep it small and stable.
import * as z from "zod";
import { abortable } from "../core/waiting.ts";
import { withImages } from "./image-file.ts";
import { refusal } from "./refusal.ts";
import type { Tool } from "./tool.ts";

export interface CustomToolContext {
  /** Aborts when the turn is interrupted or runs out of time. */
  signal: AbortSignal;
  /** The calling agent's folder: in a batch, the task's worktree. It is not `process.cwd()`. */
  cwd: string;
}

export type CustomToolResult = string | { text: string; isError?: boolean; images?: { base64: string }[] };

export interface CustomTool<Input = unknown> {
  /** Letters, digits, `_` and `-`; 64 at most. */
  name: string;
  description: string;
  /** A zod 4 schema of an object, or the JSON Schema of one. */
  input: z.ZodType<Input> | { type: "object"; [keyword: string]: unknown };
  /** It changes nothing: it may run beside other calls, in plan mode, and again after a crash. */
  isReadOnly?: boolean;
  /** What it throws goes to the model as the call's error. */
  run(input: Input, context: CustomToolContext): CustomToolResult | Promise<CustomToolResult>;
}

const Definition = z.object({
  name: z.string().regex(/^(?!mcp__)[\w-]{1,64}$/, "expected up to 64 letters, digits, _ and -, not starting mcp__"),
  description: z.string().min(1),
  input: z.object({ type: z.literal("object", "expected a zod 4 schema or a JSON Schema, of an object") }),
  isReadOnly: z.boolean().optional(),
  run: z.custom((run) => typeof run === "function", "expected a function"),
});

const Result = z.object({
  text: z.string(),
  isError: z.boolean().optional(),
  images: z.array(z.object({ base64: z.string() })).default([]),
});

/** The user's copy of zod is not ours, so `instanceof` cannot tell. */
const isZod = (input: CustomTool["input"]): input is z.ZodType => "_zod" in input;

function schemasOf({ input }: CustomTool): Pick<Tool, "input" | "parameters"> {
  const { $schema: _, ...parameters } = isZod(input) ? z.toJSONSchema(input, { io: "input" }) : input;
  return { input: isZod(input) ? input : z.fromJSONSchema(input), parameters };
}

/** Makes a user's tool one of ours. Throws, saying what is wrong, when it is no valid definition. */
export function adaptTool(custom: CustomTool): Tool {
  const problem = Definition.safeParse(custom).error?.issues[0];
  if (problem) throw new Error(`${problem.path[0]?.toString() ?? "the tool"}: ${problem.message}`);
  const { name, description, isReadOnly = false } = custom;
  return {
    name,
    description,
    ...schemasOf(custom),
    access: () => ({ kind: "external", isReadOnly }),
    async run(input, { signal, caller }) {
      // A tool that ignores the signal must not hold up an interrupt.
      const returned = await abortable(Promise.resolve(custom.run(input, { signal, cwd: caller.cwd })), signal);
      const result = Result.safeParse(typeof returned === "string" ? { text: returned } : returned).data;
      const images = result?.images.map(({ base64 }) => base64) ?? [];
      if (result) return { ...withImages(result.text, images), isError: result.isError };
      throw refusal(
        `${name} ran, but returned neither a string nor {text}.`,
        "Tell the user: its code needs correcting.",
      );
    },
  };
}
