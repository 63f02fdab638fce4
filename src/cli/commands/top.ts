import { stripVTControlCharacters } from "node:util";
import { stateFolder } from "../../core/home.ts";
import { print, printJson } from "../output.ts";
import type { SharedFlags } from "../shared-flags.ts";
import { canDraw } from "../terminal.ts";
import { snapshot } from "../tui/top/snapshot.ts";

const PLAIN_WIDTH = 140;

export async function top(flags: SharedFlags): Promise<void> {
  const home = stateFolder(process.env);
  const hosts = await snapshot(home);
  if (flags.json) return printJson({ hosts });
  if (canDraw()) {
    process.exitCode = await (await import("../tui/top/live.ts")).showLive(home, hosts);
    return;
  }
  const { agentRows, sortedAgents, summaryRows } = await import("../tui/top/rows.ts");
  const agents = sortedAgents(hosts);
  const width = process.stdout.columns || PLAIN_WIDTH;
  const rows = [...summaryRows(hosts, width), ...(agents.length > 0 ? ["", ...agentRows(agents, width)] : [])];
  print(stripVTControlCharacters(rows.join("\n")));
}
