import { afterAll } from "vitest";
import type { FileChange, ToolResult } from "../../src/core/tool-result.ts";
import { Launcher } from "../../src/launcher/launcher.ts";
import { createPolicy } from "../../src/permissions/create-policy.ts";
import { builtInTools } from "../../src/tools/built-in.ts";
import { Jobs } from "../../src/tools/jobs.ts";
import { Toolset } from "../../src/tools/registry.ts";
import type { ToolContext } from "../../src/tools/tool.ts";
import { createWorld, type World } from "../support/world.ts";

export const toolset = new Toolset(builtInTools([{ name: "general-purpose", description: "Any job." }]));
export const launcher = new Launcher();
afterAll(() => launcher.close());

let lastId = 0;

/** Calls real tools on real files as the orchestrator would, for tables too long to send through the CLI. */
export function agentIn(world: World, deny: string[] = []) {
  const id = `agent-${++lastId}`;
  const permissions = { allow: [], ask: [], deny, additionalDirectories: [] };
  const { project, state, env } = world;
  const caller = {
    id,
    root: project,
    cwd: project,
    env: { ...env },
    todos: [],
    seenFiles: new Map<string, string>(),
    acceptsImages: true,
    launcher,
    jobs: new Jobs(launcher, id),
    policy: createPolicy({
      settings: { permissions, sandbox: {} },
      mode: "bypass",
      project,
      stateFolders: [state],
      env,
      launcher,
    }),
  };
  const changes: FileChange[] = [];
  const prepare = (name: string, input: object) => toolset.prepare({ id: "call", name, input }, caller);

  async function call(name: string, input: object, context: Partial<ToolContext> = {}): Promise<ToolResult> {
    const prepared = prepare(name, input);
    if (!("run" in prepared)) return prepared;
    const result = await prepared.run({
      caller,
      signal: new AbortController().signal,
      isConfined: false,
      isSafe: false,
      maxChars: 50_000,
      recordChange: async (change) => void changes.push(change),
      ...context,
    });
    const { seen, cwd } = result.effects ?? {};
    if (seen) caller.seenFiles.set(seen.path, seen.hash);
    if (cwd) caller.cwd = cwd;
    return result;
  }

  return {
    world,
    caller,
    changes,
    prepare,
    call,
    text: async (name: string, input: object) => (await call(name, input)).text,
    edit: (file_path: string, old_string: string, new_string: string, replace_all?: boolean) =>
      call("Edit", { file_path, old_string, new_string, replace_all }),
  };
}

export const agentWith = (files: Record<string, string | Uint8Array> = {}, deny?: string[]) =>
  agentIn(createWorld({ files }), deny);
