import { onTestFinished } from "vitest";
import { Launcher } from "../../src/launcher/launcher.ts";
import { createPolicy } from "../../src/permissions/create-policy.ts";
import type { Mode } from "../../src/settings/schema.ts";
import { createWorld } from "../support/world.ts";

export interface Rights {
  mode?: Mode;
  allow?: string[];
  ask?: string[];
  deny?: string[];
  additionalDirectories?: string[];
  sandbox?: object;
  env?: Record<string, string>;
}

/** A scratch project, and policies for it that are asked directly, for tables too long to send through the CLI. */
export function createGate(files: Record<string, string> = {}) {
  const world = createWorld({ files });
  const launcher = new Launcher();
  onTestFinished(() => launcher.close());

  function policyWith({ mode = "ask", sandbox, env, ...permissions }: Rights = {}) {
    return createPolicy({
      settings: {
        permissions: { allow: [], ask: [], deny: [], additionalDirectories: [], ...permissions },
        sandbox: { network: false, writablePaths: [], readablePaths: [], ...sandbox },
      },
      mode,
      project: world.project,
      stateFolders: [world.state],
      configFile: world.path("custom.json"),
      env: { ...world.env, ...env },
      launcher,
    });
  }

  const judge = (policy, command: string, cwd = world.project) =>
    policy.judge("Bash", { kind: "command", command, cwd });

  /** The commands whose verdict is not the expected one. `free` is allowed and safe; `allow` is allowed and not. */
  async function misjudged(rights: Rights, expected: Record<string, string[]>) {
    const policy = policyWith(rights);
    const wrong: string[] = [];
    for (const [wanted, commands] of Object.entries(expected)) {
      for (const command of commands) {
        const verdict = await judge(policy, command);
        const got = verdict.decision === "allow" && verdict.isSafe ? "free" : verdict.decision;
        if (got !== wanted) wrong.push(`${command} → ${got}, not ${wanted}: ${verdict.reason ?? ""}`);
      }
    }
    return wrong;
  }

  const commandFor = (script: string, cwd = world.project) => ({
    argv: ["bash", "-c", script],
    cwd,
    env: world.env,
    owner: "test",
    timeoutMs: 60_000,
    maxOutputBytes: 100_000,
    mergesStderr: true,
  });

  return { world, launcher, policyWith, judge, misjudged, commandFor };
}

/** One command a line. */
export const lines = (text: TemplateStringsArray, ...values: string[]) =>
  String.raw(text, ...values)
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
