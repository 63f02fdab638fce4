import * as z from "zod";
import { defineTool, type Tool } from "./tool.ts";

const DEFAULT_TYPE = "general-purpose";

export interface AgentTypeSummary {
  name: string;
  description: string;
}

export const taskTool = (agentTypes: readonly AgentTypeSummary[]): Tool =>
  defineTool({
    name: "Task",
    description: [
      "Hand a self-contained job to a subagent, and get back its final report. Task calls in one reply run in " +
        "parallel: give each its own files. It sees only your prompt, so state the goal, the paths, how to check the " +
        "work and what to report. Do small lookups yourself. Types:",
      ...agentTypes.map(({ name, description }) => `- ${name}: ${description}`),
    ].join("\n"),
    input: z.strictObject({
      description: z.string().describe("A title of a few words"),
      prompt: z.string().refine((text) => text.trim(), "It cannot be empty"),
      subagent_type: z
        .enum(agentTypes.map(({ name }) => name))
        .optional()
        .describe(`Default ${DEFAULT_TYPE}`),
      share_context: z.boolean().optional().describe("Let it see this conversation too"),
    }),
    access: ({ subagent_type = DEFAULT_TYPE }) => ({ kind: "task", agentType: subagent_type }),
    preview: ({ prompt }) => prompt,
    run: ({ description, prompt, subagent_type = DEFAULT_TYPE, share_context = false }, context) =>
      context.delegate({ description, prompt, agentType: subagent_type, sharesContext: share_context }),
  });
