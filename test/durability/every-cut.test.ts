// A run is cut after each of its journal records in turn, with the files as they may have been then, and resumed.
// The host runs in this process, since a hundred starts of the CLI would take too long; kills.test.ts uses real ones.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { connectOrHost } from "../../src/client/connect.ts";
import { SessionClient } from "../../src/client/session-client.ts";
import { task } from "../support/gates.ts";
import { journalOf } from "../support/journal.ts";
import { callsAll, says, startModel } from "../support/model.ts";
import { createWorld, jsonLines } from "../support/world.ts";

const FILES = { "main.txt": "v0\n", "a.txt": "v0\n", "b.txt": "v0\n", log: "" };
const edit = (file: string, from: number) => [
  "Edit",
  { file_path: file, old_string: `v${from}`, new_string: `v${from + 1}` },
];
const mark = (name: string) => ["Bash", { command: `echo ${name} >> log` }];
const read = (file: string) => ["Read", { file_path: file }];

const PLANS = {
  main: [
    [
      ["TodoWrite", { todos: [{ content: "all of it", status: "in_progress" }] }],
      read("main.txt"),
      edit("main.txt", 0),
      mark("main-1"),
    ],
    [task("job:a"), task("job:b", { share_context: true })],
    [edit("main.txt", 1)],
    [mark("main-2"), ["Write", { file_path: "new.txt", content: "made\n" }]],
  ],
  a: [
    [read("a.txt"), edit("a.txt", 0)],
    [mark("a-1"), task("job:deep")],
  ],
  b: [[edit("b.txt", 0), mark("b-1"), edit("b.txt", 1)]],
  deep: [[mark("deep-1")]],
};

/** Each reply names its job and step, so the script can tell where a chain stands, compacted or not. */
function nextReply({ tools, messages }) {
  if (tools.length === 0) return says("Summary of job:main.");
  const job = [
    ...messages
      .filter(({ role }) => role === "user")
      .map(({ text }) => text)
      .join()
      .matchAll(/job:(\w+)/g),
  ].at(-1)[1];
  const last = messages.findLast(({ role, text }) => role === "assistant" && text.startsWith(`${job}#`));
  const step = last ? Number(last.text.split("#")[1]) + 1 : 0;
  const planned = PLANS[job][step];
  const usage = job === "main" && step === 2 ? { inputTokens: 170_000 } : undefined;
  return { ...(planned && callsAll(...planned)), text: `${job}#${step}`, usage };
}

test("a run that is cut at any record resumes without asking, running or losing anything twice", async () => {
  let replies: string[] = [];
  const model = await startModel((request) => {
    const reply = nextReply(request);
    replies.push(reply.text);
    return reply;
  });
  const world = createWorld({ model, files: FILES });
  expect((await world.run(["run", "--mode", "bypass", "job:main"])).stdout).toBe("main#4\n");
  const allReplies = replies.toSorted();
  const journal = journalOf(world);
  const lines = readFileSync(journal, "utf8").split(/(?<=\n)/);
  const records = jsonLines(lines.join(""));
  expect(records.filter(({ type }) => type === "chain.compacted")).toHaveLength(1);
  const callOf = ({ agent, callId }) =>
    records
      .flatMap((record) => (record.agent === agent && record.message?.calls) || [])
      .find(({ id }) => id === callId);

  const context = { project: world.project, env: world.env, flags: { mode: "bypass" }, isTrusting: false };
  const connection = await connectOrHost(context);
  onTestFinished(() => connection.close());
  const coins = fc.sample(fc.boolean(), { seed: 20270102, numRuns: lines.length * 8 });
  const firstCut = records.findIndex(({ type }) => type === "turn.started") + 1;

  for (let cut = firstCut; cut <= lines.length; cut++) {
    const kept = records.slice(0, cut);
    rmSync(world.project, { recursive: true });
    mkdirSync(world.project);
    for (const [name, content] of Object.entries(FILES)) world.write(name, content);
    const neverRan: string[] = [];
    for (const start of kept.filter(({ type }) => type === "tool.started")) {
      const { name, input } = callOf(start);
      const hasEnded = kept.some(
        ({ type, agent, callId }) => type === "tool.ended" && agent === start.agent && callId === start.callId,
      );
      // A call that had started and not ended may or may not have acted.
      if (!hasEnded && coins.pop()) neverRan.push(input.command?.split(" ")[1]);
      else if (name === "Bash") world.write("log", `${world.read("log")}${input.command.split(" ")[1]}\n`);
      else world.write(input.file_path, input.content ?? `${input.new_string}\n`);
    }
    const tornTail = coins.pop() ? (lines[cut]?.slice(0, 25) ?? "") : "";
    writeFileSync(journal, lines.slice(0, cut).join("") + tornTail);
    replies = kept.flatMap(({ type, message }) =>
      type === "chain.compacted" ? "Summary of job:main." : (message?.text ?? []),
    );

    const session = await SessionClient.open(connection, {
      context,
      id: basename(journal, ".jsonl"),
      canAnswer: false,
    });
    const { status, answer } = await session.resume();
    await connection.call("detach", { id: session.id });

    const failures = jsonLines(readFileSync(journal, "utf8")).filter(({ result }) => result?.isError);
    expect(
      {
        status,
        answer,
        replies: replies.toSorted(),
        marks: world.read("log").split("\n").filter(Boolean).sort(),
        files: ["main.txt", "a.txt", "b.txt", "new.txt"].map(world.read),
        failures: failures.filter(({ tool, result }) => tool !== "Bash" || !result.text.includes("outcome is unknown")),
      },
      `cut after record ${cut}, ${kept.at(-1).type}`,
    ).toEqual({
      status: "done",
      answer: "main#4",
      replies: allReplies,
      marks: ["a-1", "b-1", "deep-1", "main-1", "main-2"].filter((name) => !neverRan.includes(name)),
      files: ["v2\n", "v1\n", "v2\n", "made\n"],
      failures: [],
    });
  }
});
