import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { jobOf, task } from "../support/gates.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { CLI, createWorld } from "../support/world.ts";
import { runProgram } from "./program.ts";

test("runtimes share a process, each reachable from the CLI, and leave it as they found it", async () => {
  const model = await startModel(({ step, results }) =>
    step === 0 ? calls("Bash", { command: "printenv WHO; touch ran" }) : says(results[0]),
  );
  const world = createWorld({ model });
  const seen = await runProgram(
    world,
    async ({ createRuntime, child, util }) => {
      const snapshot = () => [
        { ...process.env },
        process.eventNames().map((name) => [String(name), process.listenerCount(name)]),
      ];
      const before = snapshot();
      const many = Array.from({ length: 12 }, (_, at) => createRuntime({ env: { ...process.env, WHO: `r${at}` } }));
      const runtimes = await Promise.all(many);
      const onApproval = async ({ agent, signal }) => {
        await util.promisify(child.execFile)(process.execPath, [process.env.CLI, "cancel", agent]);
        return { decision: signal.aborted ? "no" : "once" };
      };
      const cancelled = await Promise.all(runtimes.slice(0, 2).map((runtime) => runtime.run("Who?", { onApproval })));
      await Promise.all(runtimes.slice(1).map((runtime) => runtime.close()));
      const allow = { onApproval: () => ({ decision: "once" }) };
      const survivor = await runtimes[0].run("Who?", allow);
      await runtimes[0].close();
      const later = await createRuntime({ env: { ...process.env, WHO: "later" } });
      const resumed = await (await later.openSession({ id: cancelled[1].sessionId, ...allow })).resume();
      await later.close();
      const statuses = cancelled.map(({ status }) => status);
      return { statuses, answers: [survivor.answer.trim(), resumed.answer.trim()], before, after: snapshot() };
    },
    {
      env: { CLI, LANGSMITH_TRACING: "false", OTEL_EXPORTER_OTLP_ENDPOINT: "no address" },
      imports: { child: "node:child_process", util: "node:util" },
    },
  );
  expect(seen).toMatchObject({ statuses: ["interrupted", "interrupted"], answers: ["r0", "later"] });
  expect(seen.after).toEqual(seen.before);
  expect(readdirSync(join(world.state, "sockets"))).toEqual([]);
});

test("inside a program that traces its own LangGraph, nothing of ours is traced", async () => {
  let uploaded = "";
  const collector = createServer((request, response) => {
    request.on("data", (chunk) => (uploaded += chunk)).on("end", () => response.end("{}"));
  });
  await once(collector.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void collector.close());
  const model = await startModel((request) => {
    if (request.step > 0 || jobOf(request) === "Child") return says("Fine");
    return callsAll(["Write", { file_path: "a", content: "" }], task("Child"));
  });
  const env = {
    LANGSMITH_TRACING: "true",
    LANGSMITH_API_KEY: "none",
    LANGSMITH_ENDPOINT: `http://127.0.0.1:${(collector.address() as AddressInfo).port}`,
    LANGCHAIN_CALLBACKS_BACKGROUND: "false",
  };
  const seen = await runProgram(
    createWorld({ model }),
    async ({ createRuntime, langgraph: { Annotation, StateGraph, START } }) => {
      const runtime = await createRuntime();
      const nodes = new Set();
      const handleChainStart = (...details) => void nodes.add(details[5]?.langgraph_node);
      const state = await new StateGraph(Annotation.Root({ status: Annotation() }))
        .addNode("theirs", () => runtime.run("Parent", { onApproval: () => ({ decision: "once" }) }))
        .addEdge(START, "theirs")
        .compile()
        .invoke({}, { callbacks: [{ handleChainStart }] });
      await runtime.close();
      return { ...state, nodes: [...nodes].filter(Boolean) };
    },
    { env, imports: { langgraph: "@langchain/langgraph" } },
  );
  expect(seen).toEqual({ status: "done", nodes: ["__start__", "theirs"] });
  expect(uploaded).toContain('"theirs"');
  expect(uploaded).not.toContain("thread_id");
});
