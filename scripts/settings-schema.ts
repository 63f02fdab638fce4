// Generates config/settings.schema.json, which editors use to check and complete a settings file: `npm run schema`.

import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import * as z from "zod";
import { isObject } from "../src/core/json.ts";
import { valueAt } from "../src/settings/entries.ts";
import { DEFAULTS } from "../src/settings/layer.ts";
import { Settings } from "../src/settings/schema.ts";

const DESCRIPTIONS: Record<string, string> = {
  provider: "A preset for protocol, baseUrl and apiKeyEnv. Null: the one whose key is in the environment.",
  protocol: "The API to speak: openai is chat completions. Null: the preset's, or openai.",
  baseUrl: "The model server's address, without the route.",
  apiKeyEnv: "The name of the environment variable that holds the key.",
  model: "The model's name, as its provider spells it.",
  maxOutputTokens: "The longest reply. Null: what suits the model.",
  temperature: "Null: the provider's default.",
  reasoningEffort: "How long the model thinks, such as low, medium or high. Null: the provider's default.",
  acceptsImages: "Whether Read passes images to the model. Null: judged by the model's name.",
  mode: "What runs without asking. Null: ask for a session, auto for a batch.",
  "concurrency.workers": "Worker threads. By default one fewer than the cores, from 1 to 4.",
  "concurrency.tasks": "Batch tasks at once.",
  "concurrency.subagents": "Running Task calls of one parent.",
  "concurrency.modelRequests": "Requests in flight. auto starts open and narrows when the provider pushes back.",
  "concurrency.safeTools": "Tool calls at once that change nothing.",
  "concurrency.unsafeTools": "Tool calls at once that may change something.",
  "rateLimits.requestsPerMinute": "Null: learnt from the provider.",
  "rateLimits.tokensPerMinute": "Null: learnt from the provider.",
  "limits.maxSteps": "Model replies in a turn.",
  "limits.maxRepeats": "Steps in a row that only repeat a recent call and its result.",
  "limits.maxDepth": "How deep subagents nest. A session or a batch task is depth 0.",
  "limits.maxSubagents": "Subagents in one turn, at all depths together.",
  "limits.budgetUsd": "The most that a session or a whole batch spends, resumes included.",
  "limits.budgetTokens": "The same in tokens.",
  "limits.taskBudgetUsd": "The most that one task of a batch spends.",
  "limits.taskBudgetTokens": "The same in tokens.",
  "limits.modelIdleSeconds": "How long a reply may make no progress before it is tried again.",
  "limits.modelRetries": "Further tries of a request that failed.",
  "limits.taskSeconds": "A task's time, leaving out waits for people and providers.",
  "context.maxTokens": "The context window. Null: the model's, or 180000 when that is unknown.",
  "context.recentMessages": "The messages that a compaction keeps word for word.",
  "context.autoCompact": "Whether history is summarised as the window fills.",
  "context.compactAt": "The share of the window at which that happens.",
  prices: "By model name, in USD a million tokens. Overrides the bundled table.",
  agentModels: "By agent type, or by a model alias in agent files such as haiku: the model to use.",
  hooks: "By event, the commands to run. See docs/hooks.md.",
  "permissions.allow": "Rules for calls that run unasked, such as Bash(npm test:*).",
  "permissions.ask": "Rules for calls that are always asked about. Ask beats allow.",
  "permissions.deny": "Rules for calls that never run, in any mode.",
  "permissions.additionalDirectories": "Folders that count as part of the project.",
  "batch.share": "Ignored paths, such as node_modules, that are linked into each task's worktree.",
  "sandbox.network": "Whether confined commands may use the network.",
  "sandbox.writablePaths": "Further paths that confined commands may write.",
  "sandbox.readablePaths": "Hidden paths that confined commands may read after all.",
  "tools.enabled": "The tools that the model is offered. * is all of them.",
  "tools.modules": "JavaScript or TypeScript files that export custom tools.",
  mcpServers: "MCP servers by name, each with a command or a url. See docs/mcp.md.",
};

/** A file gives only what it changes, so no key of a section is required. */
function annotate(node: z.core.JSONSchema.JSONSchema, path: string[]): void {
  const shipped = valueAt(DEFAULTS, path);
  node.description ??= DESCRIPTIONS[path.join(".")];
  // The default number of workers depends on the machine.
  if (!isObject(shipped) && path.at(-1) !== "workers") node.default ??= shipped;
  delete node.required;
  for (const [name, child] of Object.entries(node.properties ?? {})) {
    if (typeof child === "object") annotate(child, [...path, name]);
  }
}

export function settingsSchemaText(): string {
  const schema = z.toJSONSchema(Settings.extend({ $schema: z.string() }), { target: "draft-7", io: "input" });
  annotate(schema, []);
  return `${JSON.stringify({ title: "runtime settings", ...schema }, null, 2)}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  writeFileSync("config/settings.schema.json", settingsSchemaText());
