import { messageOf } from "../core/fault.ts";
import { isObject } from "../core/json.ts";
import { maskedText } from "../core/text.ts";
import type { Launcher } from "../launcher/launcher.ts";
import type { LoadedSettings } from "../settings/load.ts";
import { definitionOf } from "./definition.ts";
import { prefixesOf } from "./names.ts";
import { type McpTool, toolsOf } from "./server-tools.ts";
import { holdServer } from "./shared-servers.ts";

export interface ServerReport {
  name: string;
  state: "connected" | "failed" | "disabled";
  /** Why it failed. */
  cause?: string;
  tools: McpTool[];
  warnings: string[];
}

export interface OpenServers {
  /** By name. Each settles within its server's `startSeconds`, or on `close`, and never rejects. */
  reports: Map<string, Promise<ServerReport>>;
  close(): Promise<void>;
}

/** Starts the servers that the settings name, all at once, or joins those that the host already runs. */
export function openServers(loaded: LoadedSettings, launcher: Launcher): OpenServers {
  const entries = loaded.settings.mcpServers;
  const releases: (() => Promise<void>)[] = [];

  async function open(name: string, prefix: string): Promise<ServerReport> {
    const entry = entries[name];
    const nothing = { name, tools: [], warnings: [] };
    if (isObject(entry) && entry.disabled === true) return { ...nothing, state: "disabled" };
    try {
      const { server, release } = holdServer(launcher, loaded.context.project, definitionOf(name, loaded));
      releases.push(release);
      return { name, state: "connected", ...toolsOf(server, await server.started(), prefix) };
    } catch (error) {
      // A server that fails often prints its own settings.
      const cause = maskedText(messageOf(error), loaded.secrets);
      return { ...nothing, state: "failed", cause };
    }
  }

  const prefixes = [...prefixesOf(Object.keys(entries).sort())];
  return {
    reports: new Map(prefixes.map(([name, prefix]) => [name, open(name, prefix)])),
    close: async () => void (await Promise.all(releases.splice(0).map((release) => release()))),
  };
}

/** How each server fares when it is started afresh, for commands that only look. */
export async function surveyServers(loaded: LoadedSettings, launcher: Launcher): Promise<ServerReport[]> {
  const { reports, close } = openServers(loaded, launcher);
  return Promise.all(reports.values()).finally(close);
}
