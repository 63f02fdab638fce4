import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { calls, says, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { CLI, createWorld, until } from "../support/world.ts";

const options = [{ label: "Redis", description: "Fast" }, { label: "SQLite" }];
const ask = calls("AskUserQuestion", {
  questions: [{ question: "Which store?", header: "Store", options, multiSelect: true }, { question: "Which port?" }],
});
const answered = (store: string, port: string) => `Which store?\nThe user: ${store}\n\nWhich port?\nThe user: ${port}`;

test("a question waits in the inbox in any mode, and any client can reply", async () => {
  const delegate = calls("Task", { description: "Help", prompt: "Help" });
  const model = await startModel([ask, ask, ask, delegate, says("Helped."), ask, says("Done.")]);
  const world = createWorld({ model });
  const client = world.start(["start", "--json", "--mode", "bypass"]);
  const question = async (nth: number) => (await client.event("approval.requested", nth)).id;
  client.send({ type: "prompt", text: "Work" });
  client.send({ type: "approve", id: await question(0), replies: ["2, 1", "1"] });
  await world.run(["approve", await question(1), "Neither"]);
  client.send({ type: "deny", id: await question(2), reason: "You decide" });
  await question(3);
  client.child.stdin.end();
  await client.exited;

  const results = model.requests.map((request) => request.results[0]);
  expect(results.slice(1, 4)).toEqual([
    answered("SQLite, Redis", "1"),
    answered("Neither", "(no answer)"),
    expect.stringContaining("You decide"),
  ]);
  expect(results[6]).toContain("Nobody is there");
  const [own, , , , subagent] = model.requests;
  expect([own, subagent].map(({ tools }) => tools.includes("AskUserQuestion"))).toEqual([true, false]);
  expect(Buffer.byteLength(own.system + JSON.stringify(own.body.tools))).toBeLessThan(7.5 * 1024);
});

test.skipIf(lacks("tmux", "-V"))("a plain terminal puts the questions one at a time", async () => {
  const model = await startModel([ask, says("Done.")]);
  const world = createWorld({ model });
  const tmux = (...args: string[]) =>
    execFileSync("tmux", ["-S", `${world.root}/tmux`, ...args], {
      cwd: world.project,
      env: world.env,
      encoding: "utf8",
    });
  tmux("new-session", "-d", `'${process.execPath}' '${CLI}' run Work; cat`);
  onTestFinished(() => void tmux("kill-server"));
  const shown = (text: string) => until(() => tmux("capture-pane", "-p").includes(text));
  await shown("1. Redis: Fast");
  // What is typed in the first moments is taken for typing ahead.
  await new Promise((done) => setTimeout(done, 400));
  tmux("send-keys", "2", "Enter");
  await shown("Which port?");
  tmux("send-keys", "6379", "Enter");
  await shown("Done.");
  expect(model.requests[1].results).toEqual([answered("SQLite", "6379")]);
});
