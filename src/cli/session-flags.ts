import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { isAgentId } from "../core/ids.ts";
import type { ClientContext } from "../settings/client-context.ts";
import type { SharedFlags } from "./shared-flags.ts";

export interface SessionFlags extends SharedFlags {
  continue?: boolean;
  resume?: string;
  replay?: string;
}

export const replayOption = (): Option =>
  new Option("--replay <journal>", "take the model's replies from a recorded journal (a file or an id)").argParser(
    (source) => (isAgentId(source) ? source : resolve(source)),
  );

export const withSessionFlags = (command: Command): Command =>
  command
    .addOption(new Option("--continue", "go on with this project's latest session").conflicts("resume"))
    .option("--resume <id>", "go on with that session")
    .addOption(replayOption());

/** The stored session that the flags name, if they name one. */
export async function chosenSession(flags: SessionFlags, context: ClientContext): Promise<string | undefined> {
  if (!flags.continue && flags.resume === undefined) return undefined;
  const { latestSession, ownSession } = await import("../client/stored.ts");
  return flags.resume === undefined ? latestSession(context) : ownSession(flags.resume, context);
}
