// Every command's name, flags and help. Each one's work is in commands/, loaded only when it is called.
import { Command } from "commander";
import { withSharedFlags } from "./shared-flags.ts";

/** Adds a command that takes the shared flags and shows an example in its help. */
export const define = (parent: Command, usage: string, description: string, example: string): Command =>
  withSharedFlags(parent.command(usage)).description(description).addHelpText("after", `\nExample:\n  ${example}`);

export function program(): Command {
  const root = new Command("runtime").description("Runs many coding agents at once.").exitOverride();

  const config = root.command("config").description("Show or change the settings");
  define(config, "show", "List the settings in force, with the source of each", "runtime config show").action(
    async (flags) => (await import("./commands/config.ts")).showSettings(flags),
  );
  define(config, "get <key>", "Print one setting", "runtime config get concurrency.tasks").action(async (key, flags) =>
    (await import("./commands/config.ts")).getSetting(key, flags),
  );
  define(
    config,
    "set <key> <value>",
    "Change one setting in your own file",
    "runtime config set concurrency.tasks 32",
  ).action(async (key, value, flags) => (await import("./commands/config.ts")).setSetting(key, value, flags));
  define(root, "trust", "Let this project's own settings and .env take effect", "runtime trust")
    .option("--revoke", 'withdraw the trust, and forget the "always" answers given here')
    .action(async (flags) => (await import("./commands/trust.ts")).trust(flags));
  return root;
}
