import { stateFolder } from "../../core/home.ts";
import { oneLine, plural } from "../../core/text.ts";
import { Launcher } from "../../launcher/launcher.ts";
import { surveyServers } from "../../mcp/open-servers.ts";
import { loadSettings } from "../../settings/load.ts";
import { print, printJson, report, table } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";

interface Listed {
  name: string;
  state: string;
  cause?: string;
  tools: { name: string; description: string; isReadOnly: boolean }[];
  warnings: string[];
}

function describe({ name, state, cause, tools, warnings }: Listed): string {
  const heading = `${name}: ${state}${state === "connected" ? `, ${plural(tools.length, "tool")}` : ""}`;
  const rows = tools.map((tool) => [tool.name, tool.isReadOnly ? "reads" : "changes", oneLine(tool.description, 60)]);
  return [heading, cause, table(rows), ...warnings].filter(Boolean).join("\n").replaceAll("\n", "\n  ");
}

export async function listServers(flags: SharedFlags): Promise<void> {
  const loaded = loadSettings(clientContext(flags), stateFolder(process.env));
  for (const notice of loaded.notices) report(notice);
  const launcher = new Launcher();
  const reports = await surveyServers(loaded, launcher).finally(() => launcher.close());
  const servers: Listed[] = [
    ...reports.map((server) => ({
      ...server,
      tools: server.tools.map(({ name, description, isReadOnly }) => ({ name, description, isReadOnly })),
    })),
    ...loaded.skipped.flatMap(({ path: [section, name = ""] }) =>
      section === "mcpServers" ? { name, state: "untrusted", tools: [], warnings: [] } : [],
    ),
  ];
  if (flags.json) printJson(servers);
  else print(servers.map(describe).join("\n\n") || "No MCP servers are configured. docs/mcp.md shows how to add one.");
  if (servers.some(({ state }) => state === "failed")) process.exitCode = 1;
}
