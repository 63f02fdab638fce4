import { Fault } from "../../core/fault.ts";
import { plural } from "../../core/text.ts";
import type { Launcher } from "../../launcher/launcher.ts";
import type { LoadedSettings } from "../../settings/load.ts";

export async function checkServers(loaded: LoadedSettings, launcher: Launcher): Promise<string> {
  if (Object.keys(loaded.settings.mcpServers).length === 0) return "no servers are configured";
  const { surveyServers } = await import("../../mcp/open-servers.ts");
  const reports = await surveyServers(loaded, launcher);
  const found = reports
    .map(
      ({ name, state, cause, tools }) =>
        `${name}: ${cause ?? (state === "disabled" ? state : plural(tools.length, "tool"))}`,
    )
    .join("\n");
  if (reports.every(({ state }) => state !== "failed")) return found;
  throw new Fault("bad_settings", found, { remedy: 'Correct what failed in mcpServers, or give it "disabled": true.' });
}
