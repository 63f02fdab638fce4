import { readFileSync } from "node:fs";
import { packageFile } from "../core/installation.ts";

export interface AgentType {
  name: string;
  /** Shown to the model that chooses a type. */
  description: string;
  /** Added to the system prompt. */
  prompt: string;
  isReadOnly?: boolean;
  /** Name patterns. An agent never has a tool that its parent lacks. */
  tools?: string[];
  disallowedTools?: string[];
  model?: string;
  maxSteps?: number;
}

/** The type of a session's or a task's own agent. */
export const MAIN_AGENT: AgentType = { name: "main", description: "", prompt: "" };

export const builtInAgentTypes = (): AgentType[] =>
  JSON.parse(readFileSync(packageFile("config/agent-types.json"), "utf8"));
