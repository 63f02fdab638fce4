import pLimit, { type LimitFunction } from "p-limit";
import { type AgentType, MAIN_AGENT } from "../../agent/agent-types.ts";
import type { Endpoint, ModelFacts } from "../../core/endpoint.ts";
import { Fault } from "../../core/fault.ts";
import { discover, type Extensions } from "../../extensions/discover.ts";
import { skillTools } from "../../extensions/skill-tool.ts";
import type { Recording } from "../../journal/recording.ts";
import { createPolicy } from "../../permissions/create-policy.ts";
import { hookScripts, serverScripts } from "../../permissions/named-scripts.ts";
import { isFromClaude } from "../../settings/claude-settings.ts";
import { resolveEndpoint } from "../../settings/endpoint.ts";
import { keyOf } from "../../settings/entries.ts";
import type { LoadedSettings } from "../../settings/load.ts";
import { modelFacts } from "../../settings/model-facts.ts";
import type { Mode, Settings } from "../../settings/schema.ts";
import { socketFolder } from "../../state/folders.ts";
import { builtInTools } from "../../tools/built-in.ts";
import { Toolset } from "../../tools/registry.ts";
import { moduleFiles } from "../../tools/tool-modules.ts";
import type { Services } from "../services.ts";
import { type BudgetLimits, requirePrice } from "../traffic/budget.ts";
import type { AddedTools } from "./added-tools.ts";
import { namesMatching, Profile } from "./profile.ts";

export interface Model {
  endpoint: Endpoint;
  facts: ModelFacts;
}

/** Under --replay nothing is sent, so no provider need be configured, and nothing is paid or compacted. */
const REPLAYED: Model = {
  endpoint: {
    protocol: "openai",
    baseUrl: "replay:",
    apiKeyEnv: "",
    model: "replay",
    maxOutputTokens: null,
    temperature: null,
    reasoningEffort: null,
    idleMs: 0,
  },
  facts: { contextTokens: Number.MAX_SAFE_INTEGER, price: { input: 0, output: 0 }, acceptsImages: true },
};

const SHARED_LIMITS = ["safeTools", "unsafeTools", "modelRequests", "workers"] as const;
type SharedLimit = (typeof SHARED_LIMITS)[number];

/** A client's settings made ready for use: its rights, models and tools. Throws `bad_settings` before anything runs. */
export class Setup {
  readonly settings: Settings;
  readonly mode: Mode;
  readonly policy: ReturnType<typeof createPolicy>;
  readonly extensions: Extensions;
  readonly agentTypes: readonly AgentType[];
  readonly profile: Profile;
  readonly notices: string[];
  /** Where these settings ask for less of a shared limit than the host has. */
  readonly shares: Partial<Record<SharedLimit, LimitFunction>> = {};
  private readonly models = new Map<string | undefined, Model>();

  constructor(
    readonly loaded: LoadedSettings,
    { home, launcher, concurrency }: Services,
    readonly defaultMode: Mode,
    readonly recording?: Recording,
    readonly added: AddedTools = { tools: [], notices: [] },
  ) {
    const { settings, context, childEnv } = loaded;
    this.settings = settings;
    // Claude Code's `defaultMode` is written for sessions: in a batch it would only take the sandbox away.
    const modes = loaded.sources.filter(
      (entry) => keyOf(entry) === "mode" && !(defaultMode === "auto" && isFromClaude(entry)),
    );
    this.mode = (modes.at(-1)?.value as Mode | null | undefined) ?? defaultMode;
    this.notices = [...loaded.notices, ...added.notices];
    if (recording) this.notices.push("The model's replies come from a recording. Everything else runs for real.");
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
    const { agentTypes, skills, instructions, notices } = this.extensions;
    this.agentTypes = agentTypes;
    this.notices.push(...notices);
    const tools = new Toolset([...builtInTools(agentTypes), ...skillTools(skills, loaded), ...added.tools]).filter(
      namesMatching(settings.tools.enabled),
    );
    this.profile = new Profile(MAIN_AGENT, tools, settings.limits.maxDepth, instructions.text);
    for (const name of SHARED_LIMITS) this.takeShare(name, settings.concurrency[name], concurrency[name]);
  }

  get budgetLimits(): BudgetLimits {
    return { usd: this.settings.limits.budgetUsd, tokens: this.settings.limits.budgetTokens };
  }

  /** Whether these settings, and the agent, skill and command files as they are now, would give the same setup. */
  isCurrent(loaded: LoadedSettings): boolean {
    const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);
    return isSame(loaded, this.loaded) && isSame(discover(loaded, this.policy), this.extensions);
  }

  /** The named model, or the one in the settings. */
  model(name?: string): Model {
    if (this.recording) return REPLAYED;
    let model = this.models.get(name);
    if (!model) {
      const endpoint = resolveEndpoint(this.loaded, name);
      model = { endpoint, facts: modelFacts(this.loaded, endpoint) };
      const { budgetUsd, taskBudgetUsd } = this.settings.limits;
      requirePrice({ usd: budgetUsd ?? taskBudgetUsd, tokens: null }, endpoint, model.facts);
      this.models.set(name, model);
    }
    return model;
  }

  agentType(name: string): AgentType {
    const type = this.agentTypes.find((known) => known.name === name);
    if (type) return type;
    throw new Fault("tool_failed", `There is no subagent type "${name}".`, {
      remedy: `Use one of: ${this.agentTypes.map((known) => known.name).join(", ")}.`,
    });
  }

  private takeShare(name: SharedLimit, asked: number | "auto", available: number | "auto"): void {
    if (asked === "auto" || asked === available) return;
    if (available === "auto" || asked < available) this.shares[name] = pLimit(asked);
    else {
      this.notices.push(
        `concurrency.${name} is ${asked} here, but the daemon has ${available} for everyone. To raise it: runtime config set concurrency.${name} ${asked}`,
      );
    }
  }
}
