import { bash } from "./bash.ts";
import { bashOutput } from "./bash-output.ts";
import { edit } from "./edit.ts";
import { glob } from "./glob.ts";
import { grep } from "./grep.ts";
import { killShell } from "./kill-shell.ts";
import { read } from "./read.ts";
import { type AgentTypeSummary, taskTool } from "./task.ts";
import { todoRead } from "./todo-read.ts";
import { todoWrite } from "./todo-write.ts";
import type { Tool } from "./tool.ts";
import { webFetch } from "./web-fetch.ts";
import { write } from "./write.ts";

export const builtInTools = (agentTypes: readonly AgentTypeSummary[]): Tool[] => [
  read,
  write,
  edit,
  glob,
  grep,
  bash,
  bashOutput,
  killShell,
  webFetch,
  todoWrite,
  todoRead,
  taskTool(agentTypes),
];
