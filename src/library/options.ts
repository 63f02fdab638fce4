// What callers pass is checked as a settings file is: a misspelt `verify` must not run a batch unchecked.
import * as z from "zod";
import { Fault } from "../core/fault.ts";

const callback = z.custom((value) => typeof value === "function", "expected a function").optional();
const text = z.string().optional();
const flag = z.boolean().optional();
const count = z.int().min(1).optional();
const listeners = { onEvent: callback, onApproval: callback };
const abortable = { signal: z.instanceof(AbortSignal).optional() };

const SCHEMAS = {
  "createRuntime options": z.strictObject({
    project: text,
    settings: z.looseObject({}).optional(),
    env: z.looseObject({}).optional(),
    trust: flag,
    tools: z.array(z.looseObject({})).optional(),
  }),
  "run options": z.strictObject({ ...listeners, ...abortable }),
  "openSession options": z.strictObject({ ...listeners, id: text }),
  "turn options": z.strictObject(abortable),
  "batch options": z.strictObject({
    ...listeners,
    ...abortable,
    name: text,
    fresh: flag,
    concurrency: count,
    verify: text,
    setup: text,
    attempts: count,
    isolation: z.enum(["worktree", "none"]).optional(),
    schema: z.looseObject({}).optional(),
    keepGoing: flag,
  }),
  tasks: z.union([z.string(), z.array(z.unknown())], "expected a list, or the path of a task file"),
  prompt: z.string().regex(/\S/, "it is empty"),
  "answer from onApproval": z.object({ decision: z.enum(["once", "always", "no"]), reason: text }),
};

export function check(what: keyof typeof SCHEMAS, value: unknown): void {
  const issue = SCHEMAS[what].safeParse(value).error?.issues[0];
  if (issue) throw badUsage(`Bad ${[what, ...issue.path, issue.message].join(": ")}.`);
}

export const badUsage = (message: string): Fault =>
  new Fault("bad_usage", message, { remedy: "docs/library.md describes every call." });
