// Every command's name, flags and help. Each one's work is in commands/, loaded only when it is called.
import { Command } from "commander";
import { withSharedFlags } from "./shared-flags.ts";

/** Adds a command that takes the shared flags and shows an example in its help. */
export const define = (parent: Command, usage: string, description: string, example: string): Command =>
  withSharedFlags(parent.command(usage)).description(description).addHelpText("after", `\nExample:\n  ${example}`);

export function program(): Command {
  const root = new Command("runtime").description("Runs many coding agents at once.").exitOverride();
  return root;
}
