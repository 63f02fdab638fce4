import { contextFor } from "../client/context.ts";
import { messageOf } from "../core/fault.ts";
import { stateFolder } from "../core/home.ts";
import type { Connection } from "../daemon/connection.ts";
import { connectInProcess, startHost } from "../daemon/host.ts";
import { INTERRUPTED } from "../orchestrator/agent.ts";
import { loadSettings } from "../settings/load.ts";
import { builtInTools } from "../tools/built-in.ts";
import { adaptTool, type CustomTool } from "../tools/custom-tool.ts";
import type { Runtime, RuntimeOptions } from "./api.ts";
import { badUsage, check } from "./options.ts";
import { openSession } from "./session.ts";

/** It hosts its own work even when a daemon runs, since the program's tools cannot cross a socket. */
export async function startRuntime(options: RuntimeOptions): Promise<Runtime> {
  check("createRuntime options", options);
  const tools = checkedTools(options);
  const context = contextFor(options);
  const home = stateFolder(context.env);
  const host = await startHost(home, loadSettings(context, home).settings.concurrency);
  host.log = () => {};
  let closed: Promise<void> | undefined;

  function requireOpen(): void {
    if (closed) throw badUsage("This runtime is closed.");
  }

  /** One for each session and batch, so that each hears only its own events. */
  function connect(): Connection {
    requireOpen();
    return connectInProcess(host, tools);
  }

  return {
    async run(prompt, runOptions = {}) {
      check("prompt", prompt);
      check("run options", runOptions);
      const { signal, ...listeners } = runOptions;
      const session = await openSession(connect(), context, listeners, requireOpen);
      return session.prompt(prompt, { signal }).finally(session.close);
    },
    async openSession(sessionOptions = {}) {
      check("openSession options", sessionOptions);
      return openSession(connect(), context, sessionOptions, requireOpen);
    },
    async batch(tasks, batchOptions = {}) {
      check("tasks", tasks);
      check("batch options", batchOptions);
      const connection = connect();
      const { runBatch } = await import("./batch.ts");
      return runBatch(connection, context, tasks, batchOptions).finally(connection.close);
    },
    close: () => (closed ??= host.stop(INTERRUPTED).finally(host.presence.close)),
  };
}

/** A session leaves a bad tool out, with a notice. A program that gives one must hear of it at once. */
function checkedTools(options: RuntimeOptions): CustomTool[] {
  // The public type names a zod schema by its shape, so that it fits the caller's release of zod.
  const tools = [...(options.tools ?? [])] as CustomTool[];
  const taken = new Set(builtInTools([]).map(({ name }) => name));
  for (const tool of tools) {
    try {
      if (taken.has(tool.name)) throw new Error("another tool has that name");
      taken.add(adaptTool(tool).name);
    } catch (error) {
      throw badUsage(`Bad tool ${tool.name}: ${messageOf(error)}.`);
    }
  }
  return tools;
}
