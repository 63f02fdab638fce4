import { EventEmitter } from "eventemitter3";
import { expect, test } from "vitest";
import { holdable } from "../../src/client/catch-up.ts";
import { startEditor } from "../acp/editor.ts";
import { calls, says, startModel } from "../support/model.ts";
import { createWorld, until } from "../support/world.ts";

test("held events come once and in order: before the host's loss, and before those that a listener causes", async () => {
  const shared = { events: new EventEmitter() };
  const connection = holdable(shared as never);
  const heard = [];
  const tell = (event: string) => shared.events.emit("event", event);
  const [first, second] = [connection.hold(), connection.hold()];
  tell("a");
  connection.events.on("lost", () => heard.push("lost"));
  connection.events.on("event", (event) => heard.push(event) === 1 && tell("caused"));
  first();
  tell("b");
  shared.events.emit("lost");
  expect(heard).toEqual([]);
  second();
  tell("live");
  await connection.close();
  tell("too late");
  expect(heard).toEqual(["a", "b", "lost", "caused", "live"]);
});

test("clients that join a session while it records without pause get every step once, in order", async () => {
  let isEnough = false;
  const model = await startModel(({ step }) => (isEnough ? says("Done") : calls("Read", { file_path: `${step}` })));
  const world = createWorld({ model, settings: { limits: { maxSteps: 100_000 }, context: { maxTokens: 1e8 } } });
  const owner = world.start(["start", "--json"]);
  owner.send({ type: "prompt", text: "Go" });
  const { agent: sessionId } = await owner.event("tool.ended", 20);

  const attached = world.start(["attach", sessionId, "--json"]);
  const editor = await startEditor(world);
  await editor.agent.request("session/load", { sessionId, cwd: world.project, mcpServers: [] });
  await attached.event("session.opened");
  const joinedBy = model.requests.length;
  await until(() => model.requests.length > joinedBy + 5);
  isEnough = true;
  await attached.event("result");
  await until(() => editor.chunks(sessionId).includes("Done"));

  const isRecord = (event: object) => "at" in event;
  const records = await world.json(["log", sessionId]);
  expect(attached.events().filter(isRecord)).toEqual(records.slice(1));
  const titles = Array.from({ length: model.requests.length - 1 }, (_, step) => `Read(${step})`);
  expect(editor.updates(sessionId, "tool_call").map(({ title }) => title)).toEqual(titles);
  expect(editor.updates(sessionId, "tool_call_update").filter(({ status }) => status === "failed")).toHaveLength(
    titles.length,
  );
  await editor.quit();
});
