import * as z from "zod";
import { baseUrlProblem } from "./address.ts";
import { HookSettings } from "./hook-settings.ts";
import { PRESETS } from "./presets.ts";

const count = z.int().min(1);
const baseUrl = z
  .string()
  .refine((text) => !baseUrlProblem(text), { error: (issue) => baseUrlProblem(String(issue.input)) });
const variableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, "expected the name of an environment variable, not the key itself");
const rules = z.array(z.string());

export const Mode = z.enum(["ask", "edits", "plan", "auto", "bypass"]);
export type Mode = z.infer<typeof Mode>;

/** Settings once every layer has been applied. Descriptions are in scripts/settings-schema.ts, off the start-up path. */
export const Settings = z.strictObject({
  provider: z.enum(PRESETS.map((preset) => preset.name)).nullable(),
  protocol: z.enum(["openai", "openai-responses", "anthropic"]).nullable(),
  baseUrl: baseUrl.nullable(),
  apiKeyEnv: variableName.nullable(),
  model: z.string().min(1).nullable(),
  maxOutputTokens: count.nullable(),
  temperature: z.number().min(0).nullable(),
  reasoningEffort: z.string().nullable(),
  acceptsImages: z.boolean().nullable(),
  /** Null: `ask` for a session, `auto` for a batch. */
  mode: Mode.nullable(),
  concurrency: z.strictObject({
    workers: count,
    tasks: count,
    subagents: count,
    modelRequests: z.union([count, z.literal("auto")], 'expected a whole number from 1, or "auto"'),
    safeTools: count,
    unsafeTools: count,
  }),
  rateLimits: z.strictObject({ requestsPerMinute: count.nullable(), tokensPerMinute: count.nullable() }),
  limits: z.strictObject({
    maxSteps: count,
    maxRepeats: count,
    maxDepth: z.int().min(0),
    /** Subagents in one turn of a session or task, at all depths together. */
    maxSubagents: count,
    /** For a session or a whole batch, resumes included. */
    budgetUsd: z.number().positive().nullable(),
    budgetTokens: count.nullable(),
    /** For each task of a batch. */
    taskBudgetUsd: z.number().positive().nullable(),
    taskBudgetTokens: count.nullable(),
    modelIdleSeconds: z.number().positive(),
    modelRetries: z.int().min(0),
    taskSeconds: z.number().positive(),
  }),
  context: z.strictObject({
    maxTokens: count.nullable(),
    recentMessages: z.int().min(0),
    autoCompact: z.boolean(),
    compactAt: z.number().gt(0).max(1),
  }),
  prices: z.record(
    z.string(),
    z.strictObject({
      input: z.number().min(0),
      output: z.number().min(0),
      cachedInput: z.number().min(0).optional(),
      cacheWrite: z.number().min(0).optional(),
    }),
  ),
  /** Agent type → the model that it uses. */
  agentModels: z.record(z.string(), z.string()),
  permissions: z.strictObject({ allow: rules, ask: rules, deny: rules, additionalDirectories: z.array(z.string()) }),
  tools: z.strictObject({ enabled: z.array(z.string()), modules: z.array(z.string().min(1)) }),
  /** `share`: ignored paths, such as node_modules, to link into each task's worktree. */
  batch: z.strictObject({ share: z.array(z.string()) }),
  sandbox: z.strictObject({
    network: z.boolean(),
    writablePaths: z.array(z.string()),
    readablePaths: z.array(z.string()),
  }),
  /** Each is checked as it starts, so that one bad entry costs only that server. */
  mcpServers: z.record(z.string(), z.unknown()),
  hooks: HookSettings,
});
export type Settings = z.infer<typeof Settings>;
