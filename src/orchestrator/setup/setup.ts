import { type AgentType, MAIN_AGENT } from "../../agent/agent-types.ts";
import { Fault } from "../../core/fault.ts";
import { discover, type Extensions } from "../../extensions/discover.ts";
import { skillTools } from "../../extensions/skill-tool.ts";
import type { Recording } from "../../journal/recording.ts";
import { createPolicy } from "../../permissions/create-policy.ts";
import { hookScripts, serverScripts } from "../../permissions/named-scripts.ts";
import { isFromClaude } from "../../settings/claude-settings.ts";
import { keyOf } from "../../settings/entries.ts";
import type { LoadedSettings } from "../../settings/load.ts";
import type { Mode, Settings } from "../../settings/schema.ts";
import { socketFolder } from "../../state/folders.ts";
import { builtInTools } from "../../tools/built-in.ts";
import { Toolset } from "../../tools/registry.ts";
import { moduleFiles } from "../../tools/tool-modules.ts";
import type { Services } from "../services.ts";
import type { BudgetLimits } from "../traffic/budget.ts";
import type { AddedTools } from "./added-tools.ts";
import { type Model, modelFinder, REPLAYED } from "./models.ts";
import { namesMatching, Profile } from "./profile.ts";
import { type Shares, takeShares } from "./shares.ts";

/** A client's settings made ready for use: its rights, models and tools. Throws `bad_settings` before anything runs. */
export class Setup {
  readonly settings: Settings;
  readonly mode: Mode;
  readonly policy: ReturnType<typeof createPolicy>;
  readonly extensions: Extensions;
  readonly agentTypes: readonly AgentType[];
  readonly profile: Profile;
  readonly notices: string[];
  readonly shares: Shares;
  /** The named model, or the one in the settings. */
  readonly model: (name?: string) => Model;

  constructor(
    readonly loaded: LoadedSettings,
    { home, launcher, concurrency }: Services,
    readonly defaultMode: Mode,
    readonly recording?: Recording,
    readonly added: AddedTools = { tools: [], notices: [] },
  ) {
    const { settings, context, childEnv } = loaded;
    this.settings = settings;
    this.mode = modeOf(loaded, defaultMode);
    this.model = recording ? () => REPLAYED : modelFinder(loaded);
    this.policy = createPolicy({
      settings,
      mode: this.mode,
      project: context.project,
      stateFolders: [home, socketFolder(home)],
      configFile: context.configFile,
      scripts: {
        ofHooks: hookScripts(settings.hooks, context.project, childEnv),
        shared: [...serverScripts(settings.mcpServers, context.project, childEnv), ...moduleFiles(loaded)],
      },
      env: childEnv,
      launcher,
    });
    this.extensions = discover(loaded, this.policy);
    const { agentTypes, skills, instructions } = this.extensions;
    this.agentTypes = agentTypes;
    const tools = new Toolset([...builtInTools(agentTypes), ...skillTools(skills, loaded), ...added.tools]).filter(
      namesMatching(settings.tools.enabled),
    );
    this.profile = new Profile(MAIN_AGENT, tools, settings.limits.maxDepth, instructions.text);
    const taken = takeShares(settings.concurrency, concurrency);
    this.shares = taken.shares;
    this.notices = [loaded, added, this.extensions, taken].flatMap(({ notices }) => notices);
    if (recording) this.notices.push("The model's replies come from a recording. Everything else runs for real.");
  }

  get budgetLimits(): BudgetLimits {
    return { usd: this.settings.limits.budgetUsd, tokens: this.settings.limits.budgetTokens };
  }

  /** Whether these settings, and the agent, skill and command files as they are now, would give the same setup. */
  isCurrent(loaded: LoadedSettings): boolean {
    const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);
    return isSame(loaded, this.loaded) && isSame(discover(loaded, this.policy), this.extensions);
  }

  agentType(name: string): AgentType {
    const type = this.agentTypes.find((known) => known.name === name);
    if (type) return type;
    throw new Fault("tool_failed", `There is no subagent type "${name}".`, {
      remedy: `Use one of: ${this.agentTypes.map((known) => known.name).join(", ")}.`,
    });
  }
}

function modeOf({ sources }: LoadedSettings, defaultMode: Mode): Mode {
  // Claude Code's `defaultMode` is written for sessions: in a batch it would only take the sandbox away.
  const modes = sources.filter((entry) => keyOf(entry) === "mode" && !(defaultMode === "auto" && isFromClaude(entry)));
  return (modes.at(-1)?.value as Mode | null | undefined) ?? defaultMode;
}
