import type { ClientContext } from "../../settings/client-context.ts";
import { type LoadedSettings, loadSettings } from "../../settings/load.ts";
import type { CustomTool } from "../../tools/custom-tool.ts";
import type { Crew } from "../crew.ts";
import { type AddedTools, namesAddedTools, ToolLoader } from "./added-tools.ts";
import { Setup } from "./setup.ts";

/** A crew's setup over time: it is replaced when the settings change, and when tools from outside have loaded. */
export class Setups {
  /** While tools from outside are loading. Turns wait for it, so that opening and interrupting need not. */
  loading?: Promise<void>;
  /** They stay open until the end, since their commands may still be running. */
  private readonly earlier: Setup[] = [];
  private readonly loader: ToolLoader;

  constructor(
    private readonly crew: Crew,
    public current: Setup,
  ) {
    this.loader = new ToolLoader(crew);
  }

  /** Starts to load those given, and those that the settings name. */
  addTools(given: readonly CustomTool[]): void {
    if (given.length === 0 && !namesAddedTools(this.current)) return;
    this.loading = this.loader.load(given).then((added) => {
      this.adopt(this.current.loaded, added);
      this.loading = undefined;
    });
    // A failure is for the turns that wait for it, and there may be none.
    this.loading.catch(() => {});
  }

  /** Reads the settings again. When they are broken it throws, and those in force stay. */
  reload(context: ClientContext = this.current.loaded.context): void {
    const loaded = loadSettings(context, this.crew.services.home);
    if (!this.current.isCurrent(loaded)) this.adopt(loaded, this.current.added);
  }

  /** Takes on `tasks` and `subagents` as the settings now give them, and nothing else. Throws if they are broken. */
  followConcurrency(): void {
    const { loaded, settings } = this.current;
    const { tasks, subagents } = loadSettings(loaded.context, loaded.home).settings.concurrency;
    Object.assign(settings.concurrency, { tasks, subagents });
    for (const { subagentLimit } of this.crew.agents.values()) if (subagentLimit) subagentLimit.concurrency = subagents;
  }

  /** `endCommands` runs beside the release of the tools, and before the sandboxes go. */
  async close(endCommands: () => Promise<unknown>): Promise<void> {
    await Promise.all([this.loader.close(), endCommands()]);
    await Promise.all([...this.earlier, this.current].map(({ policy }) => policy.close()));
  }

  private adopt(loaded: LoadedSettings, added: AddedTools): void {
    const { crew, current: before } = this;
    this.current = new Setup(loaded, crew.services, before.defaultMode, before.recording, added);
    this.earlier.push(before);
    crew.budget.setLimits(this.current.budgetLimits);
    const fresh = this.current.notices.filter((text) => !before.notices.includes(text));
    for (const text of fresh) crew.notify(text);
  }
}
