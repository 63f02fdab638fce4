import { Fault, messageOf } from "../../core/fault.ts";
import { stateFolder } from "../../core/home.ts";
import { oneLine, plural } from "../../core/text.ts";
import { Launcher } from "../../launcher/launcher.ts";
import { definitionOf, type Remote } from "../../mcp/definition.ts";
import { wordsOf } from "../../mcp/failures.ts";
import { forgetLogin } from "../../mcp/logins.ts";
import { surveyServers } from "../../mcp/open-servers.ts";
import { signIn } from "../../mcp/sign-in.ts";
import { loadSettings } from "../../settings/load.ts";
import { print, printJson, report, table } from "../output.ts";
import { clientContext, type SharedFlags } from "../shared-flags.ts";

const NO_SERVERS = `No MCP servers are configured. To add one:
  runtime config set mcpServers.NAME '{"command": "PROGRAM", "args": []}'
  runtime config set mcpServers.NAME '{"url": "URL"}'`;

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
  else print(servers.map(describe).join("\n\n") || NO_SERVERS);
  if (servers.some(({ state }) => state === "failed")) process.exitCode = 1;
}

function remoteNamed(name: string, flags: SharedFlags): Remote {
  const loaded = loadSettings(clientContext(flags), stateFolder(process.env));
  for (const notice of loaded.notices) report(notice);
  const { mcpServers } = loaded.settings;
  try {
    if (!Object.hasOwn(mcpServers, name)) throw new Error("the settings name no such server");
    const { target } = definitionOf(name, loaded);
    if ("url" in target) return target;
    throw new Error('it has no "url"');
  } catch (error) {
    throw new Fault("bad_usage", `${name} has no sign-in: ${messageOf(error)}.`, { remedy: "See `runtime mcp list`." });
  }
}

export async function logIn(name: string, flags: SharedFlags): Promise<void> {
  const remote = remoteNamed(name, flags);
  const show = (page: URL): void => report(`Open this page in a browser on this machine:\n${page.href}`);
  await signIn(remote, show).catch((error) => {
    throw new Fault("tool_failed", `Could not sign in to ${name}: ${wordsOf(error)}.`, {
      remedy: 'A token in its "headers" works without a sign-in.',
    });
  });
  if (flags.json) printJson({ name, isSignedIn: true });
  else print(`Signed in to ${name}.`);
}

export function logOut(name: string, flags: SharedFlags): void {
  const wasSignedIn = forgetLogin(remoteNamed(name, flags));
  if (flags.json) printJson({ name, isSignedIn: false });
  else print(wasSignedIn ? `Forgot the sign-in to ${name}.` : `You were not signed in to ${name}.`);
}
