import { Fault } from "../../core/fault.ts";
import { compareNaturally } from "../../core/figures.ts";
import type { Launcher } from "../../launcher/launcher.ts";
import { createPolicy } from "../../permissions/create-policy.ts";
import type { ClientContext } from "../../settings/client-context.ts";
import { resolveEndpoint } from "../../settings/endpoint.ts";
import { loadSettings } from "../../settings/load.ts";
import { socketFolder } from "../../state/folders.ts";
import { ripgrepProgram } from "../../tools/list-files.ts";
import { checkServers } from "./mcp-check.ts";
import { describeReply, greet, toolRoundTrip } from "./model-checks.ts";

export interface Check {
  name: string;
  /** The earlier check without which this one is skipped. */
  needs?: string;
  /** The runtime works without it, so its failure is a warning. */
  isOptional?: boolean;
  /** Says what it found, or throws a Fault that says how to fix it. */
  run(): string | Promise<string>;
}

/** For `rev-parse --path-format`. */
const OLDEST_GIT = "2.31";
const SANDBOX_REMEDY =
  process.platform === "darwin"
    ? "Check that /usr/bin/sandbox-exec runs; it does not inside another sandbox."
    : "Install bubblewrap, and check that `bwrap --unshare-all --ro-bind / / true` works: it needs user namespaces.";

/** Several checks look at one outcome, which is worked out when the first needs it. */
function once<T>(work: () => T): () => T {
  let outcome: T | undefined;
  return () => (outcome ??= work());
}

export function checksFor(context: ClientContext, home: string, launcher: Launcher): Check[] {
  const loaded = once(() => loadSettings(context, home));
  const endpoint = once(() => resolveEndpoint(loaded()));
  const greeting = once(() => greet(endpoint()));

  async function versionOf(program: string, remedy: string): Promise<string> {
    const env = { PATH: context.env.PATH ?? "" };
    const command = {
      argv: [program, "--version"],
      cwd: "/",
      env,
      owner: "doctor",
      timeoutMs: 20_000,
      maxOutputBytes: 2000,
    };
    const result = await launcher.run(command).catch((cause) => {
      throw cause instanceof Fault ? new Fault(cause.code, cause.message, { remedy }) : cause;
    });
    if (result.exitCode === 0) return result.stdout.split("\n")[0] ?? "";
    throw new Fault("tool_failed", `${program} --version failed: ${result.stderr.trim()}`, { remedy });
  }

  return [
    {
      name: "settings",
      run() {
        const sources = new Set(["default", ...loaded().sources.map(({ source }) => source)]);
        return [`from ${[...sources].join(", ")}`, ...loaded().notices].join("\n");
      },
    },
    {
      name: "key",
      needs: "settings",
      run() {
        const { apiKey, apiKeyEnv } = endpoint();
        return apiKey ? `in ${apiKeyEnv}` : `none is sent; if the server wants one, set ${apiKeyEnv}`;
      },
    },
    {
      name: "endpoint",
      needs: "key",
      async run() {
        await greeting();
        const { baseUrl, model, protocol, proxyUrl } = endpoint();
        return `${baseUrl} serves ${model} (protocol ${protocol}${proxyUrl ? `, through ${new URL(proxyUrl).origin}` : ""})`;
      },
    },
    { name: "reply", needs: "endpoint", run: async () => describeReply(await greeting()) },
    { name: "tool call", needs: "endpoint", run: () => toolRoundTrip(endpoint()) },
    {
      name: "git",
      isOptional: true,
      async run() {
        const remedy = `Install git ${OLDEST_GIT} or later: a batch needs it to give each task a worktree.`;
        const version = await versionOf("git", remedy);
        const number = /\d+\.\d+/.exec(version)?.[0] ?? "0";
        if (compareNaturally(number, OLDEST_GIT) >= 0) return version;
        throw new Fault("tool_failed", `${version} is too old.`, { remedy });
      },
    },
    {
      name: "ripgrep",
      run: async () =>
        versionOf(await ripgrepProgram(), "Install runtime again without --omit=optional, or put rg on PATH."),
    },
    {
      name: "sandbox",
      needs: "settings",
      isOptional: true,
      async run() {
        const { settings, childEnv: env } = loaded();
        const stateFolders = [home, socketFolder(home)];
        const policy = createPolicy({ settings, mode: "auto", project: context.project, stateFolders, env, launcher });
        if (await policy.canConfine().finally(policy.close)) return "commands in auto mode are confined";
        throw new Fault("tool_failed", "There is no sandbox, so auto mode asks before commands.", {
          remedy: SANDBOX_REMEDY,
        });
      },
    },
    { name: "mcp", needs: "settings", run: () => checkServers(loaded(), launcher) },
  ];
}
