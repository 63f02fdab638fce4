import { expect, test } from "vitest";
import { agentRows, sortedAgents, summaryRows } from "../../src/cli/tui/top/rows.ts";
import { NO_USAGE } from "../../src/core/usage.ts";
import { jobOf, never, task } from "../support/gates.ts";
import { calls, callsAll } from "../support/model.ts";
import { until } from "../support/world.ts";
import { atShell, terminalTest } from "./open.ts";
import { PROMPT } from "./terminal.ts";

terminalTest("top shows the agents and pools of every host, live, as text and as JSON", async () => {
  const tasks = Array.from({ length: 40 }, (_, at) =>
    JSON.stringify({ id: `job-${at + 1}`, prompt: "Sleep", ...(at === 0 && { setup: "sleep 600" }) }),
  );
  const { terminal, world } = await atShell(
    (request) => {
      const replies = {
        Sleep: calls("Bash", { command: "touch started; sleep 600" }),
        Delegate: callsAll(task("Ponder"), task("Ask")),
        Ask: calls("Bash", { command: "touch asked" }),
      };
      return replies[jobOf(request)] ?? never();
    },
    { files: { "tasks.jsonl": tasks.join("\n") }, settings: { concurrency: { unsafeTools: 2, workers: 1 } } },
  );
  terminal.enter("runtime top");
  await terminal.sees("Nothing is running.");

  // With no daemon yet, the batch is a host of its own.
  world.start(["batch", "tasks.jsonl", "--concurrency", "30", "--mode", "bypass"]);
  await until(() => world.exists("started"));
  world.start(["start", "--json"]).send({ type: "prompt", text: "Delegate" });
  for (const wanted of [
    "28 wait: unsafeTools",
    /1\s+command/,
    /job-1 +setup/,
    /Ask +wait: approval/,
    /Ponder +model/,
  ]) {
    await terminal.sees(wanted);
  }
  expect(terminal.screen()).toMatch(/unsafeTools +█+ +2\/2 +28 queued/);
  expect(terminal.screen()).toMatch(/tasks +█+ +30\/30 +10 queued/);
  expect(terminal.screen()).toMatch(/1–\d+ of 33/);
  const moves = { Down: /^2–/m, Up: /^1–/m, NPage: /^(?!1–)\d+–/m, PPage: /^1–/m, End: "job-30", Home: /^1–/m };
  for (const [key, place] of Object.entries(moves)) {
    terminal.press(key);
    await terminal.sees(place);
  }
  terminal.type("/approval");
  await terminal.sees(/USED\n.*Ask +wait: approval.*\n\n/);

  const [{ stdout }, { hosts }] = await Promise.all([world.run(["top"]), world.json(["top"])]);
  expect(stdout.match(/job-\d+/g)).toHaveLength(30);
  expect(stdout).not.toMatch(/\\u001b|\[\d+m/);
  expect(hosts).toMatchObject([
    { isDaemon: true, agents: { length: 3 } },
    { isDaemon: false, batches: [{ total: 40, running: 30 }] },
  ]);
  terminal.press("Enter", "q");
  await terminal.sees(`${PROMPT} runtime top\n${PROMPT}`);
});

test("a thousand agents are counted by what they wait for, and listed in order with subagents below", () => {
  const agent = (id: string, detail: string) => ({
    id,
    label: "\x1b[2J名前",
    project: "/p",
    steps: 1,
    usage: NO_USAGE,
    activity: { kind: "wait", detail, since: Date.now() },
  });
  const agents = Array.from({ length: 998 }, (_, at) => agent(`b-1.${998 - at}`, "rate limit"));
  agents.push(agent("b-1.2.1", "approval"), agent("s-1", "retry"));
  const hosts = [{ pid: 1, memoryBytes: 0, workers: {}, pools: {}, endpoints: [], batches: [], agents }] as never;
  expect(summaryRows(hosts, 100)[0]).toMatch(/1000 agents.*998 wait: rate limit.*1 wait: approval/);
  const first = sortedAgents(hosts).slice(0, 5);
  expect(first.map(({ id }) => id)).toEqual(["s-1", "b-1.1", "b-1.2", "b-1.2.1", "b-1.3"]);
  expect(agentRows(first, 79).join()).not.toContain("\x1b[2J");
});
