import picomatch from "picomatch";
import { type AgentType, MAIN_AGENT } from "../../agent/agent-types.ts";
import { systemPrompt } from "../../agent/system-prompt.ts";
import { hashOf } from "../../core/text.ts";
import type { Prompt } from "../../model/client.ts";
import { ASK_USER } from "../../tools/ask-user-question.ts";
import type { Toolset } from "../../tools/registry.ts";

/** Tests tool names against patterns such as `mcp__github__*`. */
export const namesMatching = (patterns: readonly string[]): ((name: string) => boolean) =>
  patterns.includes("*") ? () => true : picomatch([...patterns]);

/** The prompt and tools of one kind of agent, built once and shared by all of that kind. */
export class Profile {
  readonly tools: Toolset;
  readonly prompt: Prompt;
  private readonly children = new Map<string, Profile>();

  constructor(
    readonly type: AgentType,
    available: Toolset,
    /** How many levels of subagents may still be started below it. */
    readonly levelsLeft: number,
    /** The user's own. A project's differ by task, so they follow the user's words. */
    private readonly instructions: string,
  ) {
    const isListed = namesMatching(type.tools ?? ["*"]);
    const isBarred = namesMatching([...(type.disallowedTools ?? []), ...(type === MAIN_AGENT ? [] : [ASK_USER])]);
    this.tools = available.filter((name) => isListed(name) && !isBarred(name) && (name !== "Task" || levelsLeft > 0));
    const system = systemPrompt(type, instructions);
    this.prompt = { system, tools: this.tools.specs, hash: hashOf(system + JSON.stringify(this.tools.specs)) };
  }

  child(type: AgentType): Profile {
    const profile =
      this.children.get(type.name) ?? new Profile(type, this.tools, this.levelsLeft - 1, this.instructions);
    this.children.set(type.name, profile);
    return profile;
  }
}
