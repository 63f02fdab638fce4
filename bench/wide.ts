// Looks for slow corners: every feature, way of calling and protocol, at two sizes. Each part checks that its work was
// done, and prints a Markdown table. Linux only. Build first, then:
//   npx tsx bench/wide.ts [PART|all] [PATH-OF-A-REPOSITORY]
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpus } from "node:os";
import { fileURLToPath } from "node:url";
import { printTable, rounded } from "./measure.ts";
import { commands } from "./wide/commands.ts";
import { besideBatch, idleDaemon, liveAgents, threads } from "./wide/crowds.ts";
import { tools, wire } from "./wide/features.ts";
import { isolation } from "./wide/isolation.ts";
import { search } from "./wide/search.ts";

const here = (name: string) => fileURLToPath(new URL(name, import.meta.url));
const [chosen = "all", repository = here("..")] = process.argv.slice(2);

/** A benchmark of its own, which prints for itself. */
const script =
  (name: string, ...args: string[]) =>
  () =>
    void execFileSync(process.execPath, [...process.execArgv, here(name), ...args], { stdio: "inherit" });

const ONE_TURN = "One turn, start and exit included: wall ms (CPU ms) at an ordinary size → at ten times that.";
const PARTS: Record<string, [about: string, run: () => Promise<object[]> | undefined]> = {
  commands: ["The mean of five runs.", commands],
  wire: [ONE_TURN, wire],
  tools: [ONE_TURN, tools],
  agents: ["Agents alive at once with 100 KB of context each. Memory is that of all processes.", liveAgents],
  beside: ["A turn of two steps in the daemon, alone and beside 500 running tasks.", besideBatch],
  idle: ["A daemon with nothing to do, before and after a big batch.", idleDaemon],
  threads: ["32 tasks, 16 at once, each a reply of 10,000 chunks.", threads],
  search: ["The median of three calls.", search],
  isolation: ["Tasks of one command and one check, on a copy of the repository.", () => isolation(repository)],
  sessions: ["Interrupting, and listing few and many sessions, three times each.", script("sessions.ts", "3")],
  "long-session": ["A turn of 5,000 steps, then resuming it.", script("long-session.ts")],
};

assert(chosen === "all" || chosen in PARTS, `Choose all, or one of: ${Object.keys(PARTS).join(", ")}.`);
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}\n`);
for (const [name, [about, run]] of Object.entries(PARTS)) {
  if (chosen !== "all" && chosen !== name) continue;
  console.log(`## ${name}\n\n${about}\n`);
  const startedAt = performance.now();
  const rows = await run();
  if (rows) printTable(rows);
  console.error(`${name} took ${rounded((performance.now() - startedAt) / 1000)} s\n`);
}
