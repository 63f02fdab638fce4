import { isAbsolute } from "node:path";
import type { McpServer } from "@agentclientprotocol/sdk";
import { contextFor } from "../client/context.ts";
import { Fault } from "../core/fault.ts";
import type { ClientContext } from "../settings/client-context.ts";

/** What an editor says of a session when it opens one. */
export interface Workspace {
  cwd: string;
  additionalDirectories?: string[];
  mcpServers?: McpServer[];
}

const asRecord = (pairs: { name: string; value: string }[]): Record<string, string> =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

const entryOf = (server: McpServer): object =>
  "command" in server
    ? { command: server.command, args: server.args, env: asRecord(server.env) }
    : { type: server.type, url: server.url, headers: asRecord(server.headers) };

/** The flags and environment that `runtime acp` was started with, in the editor's folder and with its servers. */
export function contextIn(
  { cwd, additionalDirectories = [], mcpServers = [] }: Workspace,
  launch: ClientContext,
): ClientContext {
  const relative = [cwd, ...additionalDirectories].find((path) => !isAbsolute(path));
  if (relative !== undefined) {
    throw new Fault("bad_usage", `The folder "${relative}" is not an absolute path.`, {
      remedy: "Give its full path.",
    });
  }
  const settings = {
    ...launch.flags,
    permissions: { ...(launch.flags.permissions as object), additionalDirectories },
    mcpServers: Object.fromEntries(mcpServers.map((server) => [server.name, { ...entryOf(server), isLiteral: true }])),
  };
  return contextFor({
    project: cwd,
    settings,
    env: launch.env,
    configFile: launch.configFile,
    trust: launch.isTrusting,
  });
}
