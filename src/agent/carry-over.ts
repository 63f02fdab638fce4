// What survives a compaction word for word, taken from the journal whatever the summary says.
import type { Message } from "../core/messages.ts";
import type { AgentState } from "../journal/agent-state.ts";
import { estimateTokens } from "../model/estimate.ts";

export interface CarryOver {
  state: AgentState;
  jobs: readonly { id: string; command: string }[];
}

/** The message that opens the compacted chain. It leaves out requests that `kept` still holds. */
export function openingText({ state, jobs }: CarryOver, summary: string, kept: readonly Message[]): string {
  const isKept = (request: string): boolean =>
    kept.some(({ role, text }) => role === "user" && text.startsWith(request));
  const requests = state.turn?.requests.filter((request) => !isKept(request)) ?? [];
  const isAnswered = state.turn?.outcome?.status === "done";
  const sections = {
    summary,
    [isAnswered ? "last-request" : "current-request"]: requests.join("\n\n"),
    "todo-list": state.todos.map(({ status, content }) => `[${status}] ${content}`).join("\n"),
    "running-jobs": jobs.map(({ id, command }) => `${id}: ${command}`).join("\n"),
    "shell-folder": state.cwd === state.started.root ? "" : state.cwd,
  };
  return [
    `Earlier messages were replaced by this summary.${isAnswered ? "" : " Carry on with the current request."}`,
    ...Object.entries(sections).map(([tag, text]) => text && `<${tag}>\n${text}\n</${tag}>`),
    state.note,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** The most recent messages that fit, never starting at a result, which would part it from its call. */
export function recentMessages(chain: readonly Message[], maxCount: number, maxTokens: number): Message[] {
  let start = chain.length;
  let tokens = 0;
  for (let at = chain.length - 1; at >= Math.max(1, chain.length - maxCount); at--) {
    tokens += estimateTokens(chain.slice(at, at + 1));
    if (tokens > maxTokens) break;
    if (chain[at]?.role !== "tool") start = at;
  }
  return chain.slice(start);
}
