import { type Command, Option } from "commander";
import { replayOption } from "./session-flags.ts";
import { collect, type SharedFlags, wholeNumber } from "./shared-flags.ts";

export interface BatchFlags extends SharedFlags {
  prompt?: string;
  each?: string[];
  encoding?: string;
  name?: string;
  dryRun?: boolean;
  verify?: string;
  setup?: string;
  attempts: number;
  retryModel?: string;
  schema?: string;
  isolation?: "worktree" | "none";
  share?: string[];
  concurrency?: number;
  out?: string;
  canary?: number;
  keepGoing?: boolean;
  fresh?: boolean;
  detach?: boolean;
  waitForApprovals?: boolean;
  replay?: string;
  queue?: string;
}

export const withBatchFlags = (command: Command): Command =>
  command
    .optionsGroup("Tasks (from a JSONL, JSON, YAML, CSV or TSV file, or - for stdin):")
    .option("--prompt <template>", "the prompt for each row, with {{column}} filled in")
    .option("--each <glob>", "in place of a file, a task for each {{file}} that matches; repeatable", collect)
    .option("--encoding <name>", "of a file that is not Unicode, such as windows-1252")
    .option("--name <name>", "know the batch by this name, not by its file")
    .option("--dry-run", "check and show the tasks, and run nothing")
    .optionsGroup("Checking:")
    .option("--verify <command>", "the check for tasks that have none; may hold {{column}}")
    .option("--attempts <n>", "how often an agent may try to pass it", wholeNumber, 3)
    .option("--retry-model <name>", "the model for attempts after the first")
    .option("--schema <file>", "a JSON Schema that each answer must fit")
    .optionsGroup("Workspace:")
    .addOption(new Option("--isolation <kind>", "default: a worktree inside git").choices(["worktree", "none"]))
    .option("--setup <command>", "prepares the folder of each task that has no setup")
    .option("--share <path>", "link an ignored path, such as node_modules, into worktrees; repeatable", collect)
    .optionsGroup("Running:")
    .option("--concurrency <n>", "how many tasks run at once", wholeNumber)
    .option("--out <file>", "write the results here: JSONL, or CSV for a .csv name; - for stdout")
    .option("--canary <n>", "run this many tasks, project the cost of the rest, and stop", wholeNumber)
    .option("--keep-going", "go on even if the first tasks all fail for one cause")
    .option("--fresh", "start over as a new batch; earlier branches stay")
    .option("--detach", "hand the batch to the daemon, and return")
    .option("--queue <url>", "have `runtime worker` processes run the tasks, through this redis:// or rediss:// URL")
    .option("--wait-for-approvals", "calls that need approval wait for `runtime approve`, instead of being denied")
    .addOption(replayOption());
