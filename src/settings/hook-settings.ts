import * as z from "zod";
import { checkRule } from "./rule-syntax.ts";

export const HOOK_EVENTS = [
  "SessionStart",
  "UserPromptSubmit",
  "PreToolUse",
  "PostToolUse",
  "Stop",
  "SubagentStop",
  "PreCompact",
] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

/** Names parted by `|` or `,` match exactly. Anything else is a regular expression, and throws if it is a bad one. */
export function isMatchedBy(matcher: string, name: string): boolean {
  if (["", "*"].includes(matcher.trim())) return true;
  return /^[\w\s,|-]+$/.test(matcher) ? matcher.split(/[\s,|]+/).includes(name) : new RegExp(matcher).test(name);
}

function isMatcher(matcher: string): boolean {
  try {
    isMatchedBy(matcher, "");
    return true;
  } catch {
    return false;
  }
}

export const Hook = z.strictObject({
  type: z.literal("command"),
  command: z.string().min(1),
  /** With these, `command` is a program, and no shell runs. */
  args: z.array(z.string()).optional(),
  /** In seconds. */
  timeout: z.number().positive().optional(),
  /** A permission rule that the call must match. */
  if: z
    .string()
    .refine((rule) => !checkRule(rule), { error: (issue) => checkRule(String(issue.input)) })
    .optional(),
  async: z.boolean().optional(),
  statusMessage: z.string().optional(),
});
export type Hook = z.infer<typeof Hook>;

const groups = z
  .array(
    z.strictObject({
      matcher: z.string().refine(isMatcher, "expected names parted by |, or a regular expression").optional(),
      hooks: z.array(Hook),
    }),
  )
  .optional();

export const HookSettings = z.strictObject(
  Object.fromEntries(HOOK_EVENTS.map((event) => [event, groups])) as Record<HookEvent, typeof groups>,
);
export type HookSettings = z.infer<typeof HookSettings>;
