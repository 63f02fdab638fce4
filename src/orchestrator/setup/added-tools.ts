// Tools from outside the product. What loads them is itself loaded only when some are configured.
import { messageOf } from "../../core/fault.ts";
import { oneLine } from "../../core/text.ts";
import { abortable } from "../../core/waiting.ts";
import type { CustomTool } from "../../tools/custom-tool.ts";
import type { Tool } from "../../tools/tool.ts";
import { moduleFiles, toolsInModule } from "../../tools/tool-modules.ts";
import type { Crew } from "../crew.ts";
import { namesMatching } from "./profile.ts";
import type { Setup } from "./setup.ts";

const SLOW_START_MS = 3000;

/** Settled once for a session or a batch, so that its list of tools never changes. */
export interface AddedTools {
  tools: Tool[];
  /** What was left out, and why. */
  notices: string[];
}

export const namesAddedTools = ({ settings }: Setup): boolean =>
  settings.tools.modules.length > 0 || Object.keys(settings.mcpServers).length > 0;

/** Loads a crew's custom and MCP tools, and holds its servers until `close`. */
export class ToolLoader {
  private readonly closing = new AbortController();
  private releaseServers?: () => Promise<void>;

  constructor(private readonly crew: Crew) {}

  /** What cannot be loaded is left out, with a notice. Rejects at once on `close`. */
  async load(given: readonly CustomTool[]): Promise<AddedTools> {
    const { added } = this.crew.setup;
    const parts = await abortable(Promise.all([added, this.customTools(given), this.mcpTools()]), this.closing.signal);
    return { tools: parts.flatMap(({ tools }) => tools), notices: parts.flatMap(({ notices }) => notices) };
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.releaseServers?.();
  }

  private async customTools(given: readonly CustomTool[]): Promise<AddedTools> {
    const { loaded, profile } = this.crew.setup;
    const { adaptTool } = await import("../../tools/custom-tool.ts");
    const added: AddedTools = { tools: [], notices: [] };
    const leaveOut = (what: string, error: unknown): void =>
      void added.notices.push(`${what} is left out: ${oneLine(messageOf(error), 600)}`);
    const taken = new Set([...profile.tools.names, "AskUserQuestion", "McpLookup", "McpCall"]);
    function add(tool: CustomTool, place = ""): void {
      try {
        if (taken.has(tool.name)) throw new Error("another tool has that name");
        added.tools.push(adaptTool(tool));
        taken.add(tool.name);
      } catch (error) {
        leaveOut(`The tool ${tool.name}${place}`, error);
      }
    }
    for (const tool of given) add(tool);
    for (const file of moduleFiles(loaded)) {
      const tools = await toolsInModule(file).catch((error) => leaveOut(`The tool module ${file}`, error));
      for (const tool of tools ?? []) add(tool, ` in ${file}`);
    }
    return added;
  }

  private async mcpTools(): Promise<AddedTools> {
    const { crew } = this;
    const { loaded, settings } = crew.setup;
    if (Object.keys(settings.mcpServers).length === 0) return { tools: [], notices: [] };
    const { openServers } = await import("../../mcp/open-servers.ts");
    this.closing.signal.throwIfAborted();
    const servers = openServers(loaded, crew.services.launcher);
    this.releaseServers = servers.close;
    const { fitToWindow } = await import("../../mcp/lookup-tools.ts");
    const reports = await Promise.all(
      [...servers.reports].map(([name, report]) => {
        const text = `Waiting for the MCP server ${name} to start.`;
        const timer = setTimeout(() => crew.notify(text), SLOW_START_MS).unref();
        return report.finally(() => clearTimeout(timer));
      }),
    );
    const isEnabled = namesMatching(settings.tools.enabled);
    const tools = reports.flatMap((report) => report.tools).filter(({ name }) => isEnabled(name));
    const notices = reports.flatMap(({ name, cause, warnings }) =>
      cause ? `The MCP server ${name} is left out: ${cause}` : warnings,
    );
    const barred = reports.filter((report) => report.tools.some((tool) => tool.mayChangeFiles)).map(({ name }) => name);
    if (!crew.isInteractive && barred.length > 0) {
      notices.push(
        `Tasks in worktrees can call only the read-only tools of ${barred.join(", ")}. If a server changes no files, give it "changesFiles": false.`,
      );
    }
    return { tools: fitToWindow(tools, windowOf(crew.setup)), notices };
  }
}

function windowOf(setup: Setup): number {
  try {
    return setup.model().facts.contextTokens;
  } catch {
    // No model is chosen yet, as when a batch's tasks each name their own.
    return setup.settings.context.maxTokens ?? 0;
  }
}
