// Clients and hosts that leave at awkward moments.
import { expect, onTestFinished, test, vi } from "vitest";
import { connectToAllHosts } from "../../src/client/connect.ts";
import { claim } from "../../src/state/claims.ts";
import { openPresence } from "../../src/state/presence.ts";
import { gate, never } from "../support/gates.ts";
import { calls, says, startModel } from "../support/model.ts";
import { createWorld, until } from "../support/world.ts";

const lastWords = (request) => request.messages.at(-1).text.split("\n\n<environment>")[0];
const statuses = (client) => client.events().flatMap(({ type, status }) => (type === "result" ? status : []));

test("Ctrl-C takes back a client's queued prompts, and leaves another client's turn alone", async () => {
  const model = await startModel(never);
  const world = createWorld({ model });
  const first = world.start(["start", "--json"]);
  for (const text of ["one", "two", "three"]) first.send({ type: "prompt", text });
  await until(() => model.requests.length === 1);

  const second = world.start(["run", "--continue", "--json", "four"]);
  expect((await second.event("notice")).text).toContain("still working");
  second.child.kill("SIGINT");
  expect((await second.exited).status).toBe(130);
  expect(await world.json(["sessions"])).toMatchObject([{ status: "running" }]);

  first.child.kill("SIGINT");
  expect((await first.exited).status).toBe(130);
  expect(statuses(first)).toEqual(Array(4).fill("interrupted"));
  await until(async () => (await world.json(["status"])).agents.length === 0);
  expect(model.requests.map(lastWords)).toEqual(["one"]);
});

test("a daemon that is stopping starts no further turn", async () => {
  const model = await startModel(() => calls("Bash", { command: "trap '' TERM; touch started; sleep 600" }));
  const world = createWorld({ model });
  const client = world.start(["start", "--json", "--mode", "bypass"]);
  client.send({ type: "prompt", text: "go" });
  await until(() => world.exists("started"));
  const { pid } = await world.json(["status"]);
  const stopped = world.run(["stop"]);
  const sending = setInterval(() => client.send({ type: "prompt", text: "more" }), 20);
  expect((await stopped.finally(() => clearInterval(sending))).stdout).toContain(`${pid}`);
  expect(model.requests).toHaveLength(1);
});

test("whoever attaches to a run that hosts itself gets all of its answer, once", async () => {
  const held = gate();
  const answer = "word ".repeat(200_000);
  const model = await startModel(() => held.opened.then(() => ({ ...says(answer), chunkChars: 1000 })));
  const world = createWorld({ model });
  const { sessionId } = await world.start(["run", "--json", "go"]).event("session.opened");
  await until(() => model.requests.length === 1);
  const plain = world.start(["attach", sessionId], { input: "" });
  const json = world.start(["attach", sessionId, "--json"], { input: "" });
  await json.event("session.opened");
  await until(() => plain.output.stdout.includes("Prompt"));
  held.open();
  const { status, stdout } = await plain.exited;
  expect([status, stdout.split("word").length - 1]).toEqual([0, 200_000]);
  expect([(await json.exited).status, statuses(json)]).toEqual([0, ["done"]]);
});

test("a turn that is cancelled while a client is attached stays cancelled, and both clients exit 130", async () => {
  const model = await startModel(() => (model.requests.length === 1 ? never() : says("again")));
  const world = createWorld({ model });
  const first = world.start(["start", "--json"], { input: '{"type":"prompt","text":"go"}\n' });
  const { sessionId } = await first.event("session.opened");
  await until(() => model.requests.length === 1);
  const attached = world.start(["attach", sessionId]);
  await until(() => attached.output.stdout.includes("Prompt"));
  await world.run(["cancel", sessionId]);
  attached.child.stdin.end();
  expect([(await first.exited).status, (await attached.exited).status]).toEqual([130, 130]);
  expect(model.requests).toHaveLength(1);
});

test("when the daemon is killed, each of a JSON client's turns still ends with a result", async () => {
  const model = await startModel(never);
  const world = createWorld({ model });
  const client = world.start(["start", "--json"]);
  for (const text of ["one", "two"]) client.send({ type: "prompt", text });
  await until(() => model.requests.length === 1);
  process.kill((await world.json(["status"])).pid, "SIGKILL");
  expect((await client.exited).status).toBe(1);
  expect(statuses(client)).toEqual(["failed", "failed"]);
});

test("the inbox passes over an owner that is no host, and a host that stays silent is named", async () => {
  const world = createWorld();
  const presence = await openPresence(world.state);
  onTestFinished(presence.close);
  await claim(world.state, "b-00", presence);
  expect(await world.run(["approvals", "--json"])).toMatchObject({ status: 0, stdout: "[]\n" });

  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  presence.onClient = () => vi.runAllTimers();
  await expect(connectToAllHosts(world.state)).rejects.toThrow(`process ${process.pid}, does not answer`);
});
