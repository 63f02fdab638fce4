// Every command's name, flags and help. Each one's work is in commands/, loaded only when it is called.
import { Command } from "commander";
import { version } from "../core/installation.ts";
import { withBatchFlags } from "./batch-flags.ts";
import { print } from "./output.ts";
import { withSessionFlags } from "./session-flags.ts";
import { days, portNumber, wholeNumber, withSharedFlags } from "./shared-flags.ts";

const exampleOf = (example: string): string => `\nExample:\n  ${example}`;

/** The commands on whose work the settings, and so the flags that change them, have a bearing. */
const READS_SETTINGS = /^(start|run|batch|worker|acp|attach|land|show|get|list|login|logout|trust|doctor)\b/;

/** Adds a command that takes the shared flags and shows an example in its help. */
const define = (parent: Command, usage: string, description: string, example: string): Command =>
  withSharedFlags(parent.command(usage), READS_SETTINGS.test(usage))
    .description(description)
    .addHelpText("after", exampleOf(example));

export function program(): Command {
  const root = new Command("runtime").description("Runs many coding agents at once.").exitOverride();
  root.addHelpText("after", exampleOf('runtime run "Explain how this project is laid out"'));
  root.option("-V, --version", "print the version").on("option:version", () => {
    print(version());
    process.exit(0);
  });

  addWorkCommands(root);
  addSteeringCommands(root);
  addGoingBackCommands(root);
  addReviewCommands(root);
  addSetupCommands(root);
  return root;
}

function addWorkCommands(root: Command): void {
  root.commandsGroup("Work:");
  withSessionFlags(
    define(root, "start", "Open a session, starting the daemon if none runs", "runtime start --mode edits"),
  )
    .option("--detach", "only start the daemon")
    .option("--foreground", "be the daemon, for a service manager")
    .action(async (flags) => (await import("./commands/start.ts")).start(flags));
  withSessionFlags(
    define(
      root,
      "run [prompt]",
      "Run one prompt to its end; - reads it from stdin",
      'runtime run "Fix the failing test"',
    ),
  )
    .option("--schema <file>", "a JSON Schema that the answer must fit")
    .action(async (prompt, flags) => (await import("./commands/run.ts")).run(prompt, flags));
  withBatchFlags(
    define(
      root,
      "batch [file]",
      "Run many tasks in parallel; the same command again resumes",
      "runtime batch tasks.csv --verify 'npm test' --budget 20 --out results.jsonl",
    ),
  ).action(async (file, flags) => (await import("./commands/batch.ts")).batch(file, flags));
  define(root, "worker", "Run the tasks of batches that were given --queue", "runtime worker --queue redis://build-1")
    .requiredOption("--queue <url>", "a redis:// or rediss:// URL")
    .option("--concurrency <n>", "how many tasks run at once", wholeNumber)
    .option("--lease <seconds>", "how long after this worker dies its tasks start elsewhere", wholeNumber, 30)
    .action(async (flags) => (await import("./commands/worker.ts")).worker(flags));
  define(root, "acp", "Serve an editor over the Agent Client Protocol, on stdio", "runtime acp --mode edits").action(
    async (flags) => (await import("./commands/acp.ts")).acp(flags),
  );
}

function addSteeringCommands(root: Command): void {
  root.commandsGroup("Follow and steer:");
  define(root, "sessions", "List this project's latest sessions and batches", "runtime sessions --limit 50")
    .option("--limit <n>", "how many", wholeNumber, 20)
    .action(async (flags) => (await import("./commands/sessions.ts")).sessions(flags));
  define(root, "top", "Watch every live agent, what it waits for, and the pools", "runtime top").action(async (flags) =>
    (await import("./commands/top.ts")).top(flags),
  );
  define(root, "log <id>", "Print a transcript, subagents included", "runtime log s-3f9a1c07be")
    .option("--full", "show all arguments and results uncut")
    .action(async (id, flags) => (await import("./commands/log.ts")).log(id, flags));
  define(
    root,
    "attach <id>",
    "Join a session, or follow a batch, task or subagent",
    "runtime attach s-3f9a1c07be",
  ).action(async (id, flags) => (await import("./commands/attach.ts")).attach(id, flags));
  define(root, "send <id> <text>", "Steer running work", 'runtime send s-3f9a1c07be.2 "Leave the tests alone"').action(
    async (id, text, flags) => (await import("./commands/steer.ts")).send(id, text, flags),
  );
  define(root, "cancel <id>", "Stop running work, resumably", "runtime cancel s-3f9a1c07be.2").action(
    async (id, flags) => (await import("./commands/steer.ts")).cancel(id, flags),
  );
  define(root, "pause <id>", "Hold a batch, or one of its tasks, at its next step", "runtime pause tasks.csv").action(
    async (id, flags) => (await import("./commands/steer.ts")).setPaused(id, true, flags),
  );
  define(root, "resume <id>", "Let a paused batch or task go on", "runtime resume tasks.csv").action(
    async (id, flags) => (await import("./commands/steer.ts")).setPaused(id, false, flags),
  );
  define(root, "stats <id>", "Say where the time went, and which setting would help", "runtime stats tasks.csv").action(
    async (id, flags) => (await import("./commands/stats.ts")).stats(id, flags),
  );
  define(root, "web [id]", "Follow and review batches on a local page", "runtime web tasks.csv")
    .option("--port <n>", "default: any that is free", portNumber)
    .action(async (id, flags) => (await import("./commands/web.ts")).web(id, flags));
  define(root, "approvals", "List the questions that wait for an answer", "runtime approvals").action(async (flags) =>
    (await import("./commands/approvals.ts")).listApprovals(flags),
  );
  define(
    root,
    "approve <id> [replies...]",
    "Allow a waiting call or a group of equal ones, or reply to an agent's questions",
    "runtime approve g-5d20e8a41c --always",
  )
    .option("--always", "also save the narrowest fitting rule for this project")
    .action(async (id, replies, flags) =>
      (await import("./commands/approvals.ts")).answerApproval(
        id,
        { decision: flags.always ? "always" : "once", ...(replies.length > 0 && { replies }) },
        flags,
      ),
    );
  define(
    root,
    "deny <id> [reason]",
    "Refuse it, with a reason for the model",
    'runtime deny g-5d20e8a41c "Use pnpm"',
  ).action(async (id, reason, flags) =>
    (await import("./commands/approvals.ts")).answerApproval(id, { decision: "no", reason }, flags),
  );
}

function addGoingBackCommands(root: Command): void {
  root.commandsGroup("Go back and clean up:");
  define(root, "undo <id>", "Put back the files that the last turn edited", "runtime undo s-3f9a1c07be").action(
    async (id, flags) => (await import("./commands/going-back.ts")).undo(id, flags),
  );
  define(root, "rewind <id>", "Fork a session just before one of its prompts", "runtime rewind s-3f9a1c07be 2")
    .argument("[number]", "the prompt; without it, they are listed", wholeNumber)
    .action(async (id, number, flags) => (await import("./commands/going-back.ts")).rewind(id, number, flags));
  define(root, "prune", "Delete this project's old sessions", "runtime prune --older-than 30 --dry-run")
    .requiredOption("--older-than <days>", "since they were last used", days)
    .option("--all-projects", "those of every project")
    .option("--batches", "batches too, whose finished tasks would then run again")
    .option("--dry-run", "only list them")
    .action(async (flags) => (await import("./commands/prune.ts")).prune(flags));
}

function addReviewCommands(root: Command): void {
  root.commandsGroup("After a batch (named by its file, its --name or its id):");
  define(root, "results <batch>", "Print its results, or write them as CSV", "runtime results tasks.csv --out done.csv")
    .option("--out <file>", "write them here: JSONL, or CSV for a .csv name")
    .action(async (id, flags) => (await import("./commands/batch-review.ts")).results(id, flags));
  define(root, "diff <batch>", "Show what its tasks changed, or one task", "runtime diff tasks.csv --stat")
    .option("--stat", "only the files and their counts of lines")
    .action(async (id, flags) => (await import("./commands/batch-review.ts")).diff(id, flags));
  define(root, "land <batch>", "Merge and check its successes on an integration branch", "runtime land tasks.csv")
    .option("--verify <command>", "check each merge with this, not with the task's own check")
    .action(async (id, flags) => (await import("./commands/batch-review.ts")).land(id, flags));
  define(root, "clean <batch>", "Remove its branches that have been merged", "runtime clean tasks.csv")
    .option("--force", "also remove its unmerged branches and kept worktrees, losing their work")
    .action(async (id, flags) => (await import("./commands/batch-review.ts")).clean(id, flags));
}

function addSetupCommands(root: Command): void {
  root.commandsGroup("Daemon and settings:");
  define(root, "status", "Show the daemon's workers, pools and live agents", "runtime status --json").action(
    async (flags) => (await import("./commands/daemon.ts")).status(flags),
  );
  define(root, "stop", "Stop the daemon, leaving all work resumable", "runtime stop").action(async (flags) =>
    (await import("./commands/daemon.ts")).stop(flags),
  );
  const config = root.command("config").description("Show or change the settings");
  config.addHelpText("after", exampleOf("runtime config set concurrency.tasks 32"));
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
  define(
    config,
    "unset <key> [item]",
    "Remove one setting from your own file, or one item from a list",
    "runtime config unset concurrency.tasks",
  ).action(async (key, item, flags) => (await import("./commands/config.ts")).unsetSetting(key, item, flags));
  const mcp = root.command("mcp").description("Look at the MCP servers, and sign in to them");
  mcp.addHelpText("after", exampleOf("runtime mcp list"));
  define(mcp, "list", "Start each server, and show its state and tools", "runtime mcp list").action(async (flags) =>
    (await import("./commands/mcp.ts")).listServers(flags),
  );
  define(mcp, "login <name>", "Sign in to a server over HTTP with OAuth", "runtime mcp login tickets").action(
    async (name, flags) => (await import("./commands/mcp.ts")).logIn(name, flags),
  );
  define(mcp, "logout <name>", "Forget the sign-in to a server", "runtime mcp logout tickets").action(
    async (name, flags) => (await import("./commands/mcp.ts")).logOut(name, flags),
  );
  define(root, "trust", "Let this project's own settings and .env take effect", "runtime trust")
    .option("--revoke", 'withdraw the trust, and forget the "always" answers given here')
    .action(async (flags) => (await import("./commands/trust.ts")).trust(flags));
  define(
    root,
    "doctor",
    "Check the settings, the model and this machine, and say how to fix what fails",
    "runtime doctor",
  ).action(async (flags) => (await import("./commands/doctor.ts")).doctor(flags));
}
