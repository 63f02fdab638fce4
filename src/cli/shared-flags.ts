import { type Command, InvalidArgumentError } from "commander";
import { contextFor } from "../client/context.ts";
import type { ClientContext } from "../settings/client-context.ts";

export interface SharedFlags {
  project?: string;
  config?: string;
  model?: string;
  mode?: string;
  allow?: string[];
  deny?: string[];
  trust?: boolean;
  maxSteps?: number;
  budget?: number;
  budgetTokens?: number;
  json?: boolean;
}

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function wholeNumber(value: string): number {
  if (!/^[1-9]\d*$/.test(value) || !Number.isSafeInteger(Number(value)))
    throw new InvalidArgumentError("Give a whole number from 1.");
  return Number(value);
}

export function portNumber(value: string): number {
  if (!/^\d+$/.test(value) || Number(value) > 65_535) throw new InvalidArgumentError("Give a port up to 65535.");
  return Number(value);
}

export function days(value: string): number {
  if (!/^\d{1,15}d?$/.test(value)) throw new InvalidArgumentError("Give a number of days, such as 30.");
  return Number.parseInt(value, 10);
}

export function dollars(value: string): number {
  const amount = Number(/^\$?(\d{0,15}(\.\d*)?)$/.exec(value)?.[1]);
  if (!(amount > 0)) throw new InvalidArgumentError("Give an amount above 0, such as 2.50.");
  return amount;
}

/** Every command takes them all, so that one set of flags serves a script. Its help lists those that it reads. */
export function withSharedFlags(command: Command, readsSettings: boolean): Command {
  command
    .optionsGroup("Shared options:")
    .option("--project <dir>", "the project folder (default: the current one)")
    .option("--config <file>", "a further settings file")
    .option("--model <name>", "the model to use")
    .option("--mode <mode>", "ask, edits, plan, auto or bypass")
    .option("--allow <rule>", "a permission rule to allow; repeatable", collect)
    .option("--deny <rule>", "a permission rule to deny; repeatable", collect)
    .option("--trust", "trust this project's own settings for this command")
    .option("--max-steps <n>", "the most model replies in a turn", wholeNumber)
    .option("--budget <usd>", "the most to spend, resumes included", dollars)
    .option("--budget-tokens <n>", "the same in tokens", wholeNumber)
    .option("--json", "print JSON");
  for (const option of command.options)
    option.hideHelp(!readsSettings && !["--project", "--json"].includes(option.long ?? ""));
  return command.optionsGroup("Options:");
}

export function clientContext(flags: SharedFlags, moreSettings: Record<string, unknown> = {}): ClientContext {
  const layer = {
    model: flags.model,
    mode: flags.mode,
    permissions: { allow: flags.allow, deny: flags.deny },
    limits: { maxSteps: flags.maxSteps, budgetUsd: flags.budget, budgetTokens: flags.budgetTokens },
    ...moreSettings,
  };
  return contextFor({ project: flags.project, configFile: flags.config, settings: layer, trust: flags.trust });
}
