import { expect, test } from "vitest";
import { gate } from "../support/gates.ts";
import { recordsOf } from "../support/journal.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld, until } from "../support/world.ts";

const isSummary = (request) => request.tools.length === 0;
const tokensOf = (request) => JSON.stringify(request.body).length / 4;
const textOf = (request) => request.messages.map(({ text }) => text).join("\n");
const TOO_LONG = {
  status: 400,
  body: { error: { code: "context_length_exceeded", message: "maximum context length exceeded" } },
};

const page = (at: number) => `page ${at} ${"lorem ipsum dolor sit amet\n".repeat(90)}`;
const files = Object.fromEntries(Array.from({ length: 40 }, (_, at) => [`${at}.txt`, page(at)]));

/** Reads one page a step. `summarize` answers summary requests, and `window` is the server's real one. */
function reader(
  pages: number,
  { summarize = () => says("A summary that forgets everything."), window = Infinity } = {},
) {
  let next = 0;
  return startModel((request) => {
    if (tokensOf(request) > window) return TOO_LONG;
    if (isSummary(request)) return summarize(request);
    return next < pages ? calls("Read", { file_path: `${next++}.txt` }) : says("Read all.");
  });
}

test("in an 8,000-token window, each pass keeps the request, todos and jobs word for word, and frees half", async () => {
  const todos = [{ content: "Read “every” page", status: "in_progress" }];
  let step = 0;
  const model = await startModel((request) => {
    if (isSummary(request)) return says("A summary that forgets everything.");
    if (step++ === 0)
      return callsAll(["TodoWrite", { todos }], ["Bash", { command: "sleep 600", run_in_background: true }]);
    return step < 25 ? calls("Read", { file_path: `${step}.txt` }) : says("Read all.");
  });
  const world = createWorld({ model, files, settings: { context: { maxTokens: 8000 } } });
  const prompt = "Read it all,\n  and mind the $& signs.";
  expect((await world.run(["run", "--mode", "bypass", prompt])).stdout).toBe("Read all.\n");

  expect(Math.max(...model.requests.map(tokensOf))).toBeLessThan(8000 * 0.8);
  const afterPasses = model.requests.filter((_, at) => at > 0 && isSummary(model.requests[at - 1]));
  expect(afterPasses.length).toBeGreaterThanOrEqual(2);
  for (const request of afterPasses) {
    for (const part of [prompt, todos[0].content, "sleep 600", "forgets everything", world.project])
      expect(textOf(request)).toContain(part);
    expect(tokensOf(request)).toBeLessThanOrEqual(3200);
  }
  const headings =
    /Primary Request and Intent.*Key Technical Concepts.*Files and Code Sections.*Errors and Fixes.*Problem Solving.*All User Messages.*Pending Tasks.*Current Work/s;
  expect(textOf(model.requests.find(isSummary))).toMatch(headings);
  expect(recordsOf(world).filter(({ tool }) => tool === "Read")).toHaveLength(23);
});

test("/compact takes a focus, keeps the most recent messages whole, and holds after a restart", async () => {
  const model = await reader(6);
  const world = createWorld({ model, files, settings: { context: { recentMessages: 4 } } });
  expect((await world.run(["start"], { input: "read\n/compact the ports\n" })).status).toBe(0);
  await world.run(["stop"]);
  await world.run(["run", "--continue", "and now?"]);
  const [before, summary, after] = model.requests.slice(-3);
  expect(textOf(summary)).toContain("the ports");
  // A fourth message would be a result without its call.
  expect(after.messages.slice(1, -1)).toEqual([
    ...before.messages.slice(-2),
    expect.objectContaining({ text: "Read all." }),
  ]);
});

test("a provider's overflow compacts and tries again, with a summary request that is cut until it fits", async () => {
  const model = await reader(39, { window: 5000 });
  const world = createWorld({ model, files });
  expect(await world.run(["run", "read"])).toMatchObject({ status: 0, stdout: "Read all.\n" });
  expect(recordsOf(world).filter(({ tool }) => tool === "Read")).toHaveLength(39);
});

test("a history that is already far over the window is compacted", async () => {
  const model = await reader(39);
  const world = createWorld({ model, files });
  await world.run(["run", "read"]);
  const earlier = model.requests.length;
  world.setSettings({ context: { maxTokens: 8000 } });
  expect((await world.run(["run", "--continue", "and now?"])).status).toBe(0);
  expect(model.requests.slice(earlier).map((request) => [isSummary(request), tokensOf(request) < 6400])).toEqual([
    [true, true],
    [false, true],
  ]);
});

test("ten large results of one reply share the step's room", async () => {
  const reads = Array.from({ length: 10 }, () => ["Read", { file_path: "big.txt" }]);
  const model = await startModel([callsAll(...reads), says("ok")]);
  const world = createWorld({
    model,
    files: { "big.txt": page(0).repeat(20) },
    settings: { context: { maxTokens: 16_000 } },
  });
  expect((await world.run(["run", "read"])).status).toBe(0);
  expect(model.requests[1].results).toEqual(Array(10).fill(expect.stringContaining("lorem")));
  expect(tokensOf(model.requests[1])).toBeLessThan(8000);
});

test("a prompt that leaves no room does not loop: one message gives the sizes", async () => {
  const model = await reader(4);
  const { status, stderr } = await createWorld({ model, files, settings: { context: { maxTokens: 2000 } } }).run([
    "run",
    "read",
  ]);
  expect(status).toBe(0);
  expect(stderr.match(/Compaction is off.*about \d+ tokens.*of 1600 usable/g)).toHaveLength(1);
  expect(model.requests.filter(isSummary)).toEqual([]);

  const refusing = await reader(4, { window: 100 });
  const refused = await createWorld({ model: refusing, files }).run(["run", "read"]);
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringMatching(/alone take about \d+ tokens/) });
  expect(refusing.requests).toHaveLength(1);
});

test("a summary that is empty, cut short, refused or interrupted is not recorded", async () => {
  const bad = [says(""), { text: "half a summ", finish: "length" }, { status: 400 }, new Promise(() => {})];
  const model = await reader(3, { summarize: () => bad.shift() });
  const world = createWorld({ model, files });
  const client = world.start(["start", "--json"]);
  client.send({ type: "prompt", text: "read" });
  for (let count = 0; count < 4; count++) client.send({ type: "compact" });
  client.send({ type: "prompt", text: "and now?" });
  await until(() => bad.length === 0);
  client.send({ type: "interrupt" });
  await client.event("result", 5);
  const statuses = client.events().flatMap(({ type, status }) => (type === "result" ? status : []));
  expect(statuses).toEqual(["done", "failed", "failed", "failed", "interrupted", "done"]);
  expect(model.requests.at(-1).messages.slice(0, -2)).toEqual(model.requests[3].messages);
});

test("messages sent during a compaction are delivered after it, once and in order", async () => {
  const held = gate();
  const model = await reader(12, { summarize: () => held.opened.then(() => says("Summary.")) });
  const client = createWorld({ model, files, settings: { context: { maxTokens: 8000 } } }).start(["start", "--json"]);
  client.send({ type: "prompt", text: "read" });
  await until(() => model.requests.some(isSummary));
  for (const text of ["alpha", "beta"]) client.send({ type: "steer", text });
  await client.event("steer.queued", 1);
  const earlier = model.requests.length;
  held.open();
  await client.event("result");
  for (const request of model.requests.slice(earlier).filter((request) => !isSummary(request))) {
    expect(textOf(request).match(/alpha|beta/g)).toEqual(["alpha", "beta"]);
  }
});

test("messages sent during /compact reach the next request together, and none overtakes another", async () => {
  const held = gate();
  const model = await startModel((request) =>
    isSummary(request) ? held.opened.then(() => says("Summary.")) : says("ok"),
  );
  const client = createWorld({ model }).start(["start", "--json"]);
  for (const text of ["first", "/compact"]) client.send({ type: "prompt", text });
  await until(() => model.requests.some(isSummary));
  for (const text of ["alpha", "beta", "gamma"]) client.send({ type: "steer", text });
  client.send({ type: "approve", id: "only to know that those have arrived" });
  await client.event("notice");
  held.open();
  client.child.stdin.end();
  expect((await client.exited).status).toBe(0);
  expect(model.requests.slice(2).map((request) => textOf(request).match(/alpha|beta|gamma/g))).toEqual([
    ["alpha", "beta", "gamma"],
  ]);
});

test("a window learned from one model's overflow does not hold for the next model", async () => {
  const model = await startModel((request) => {
    if (isSummary(request)) return says("Summary.");
    return model.requests.length === 2 ? TOO_LONG : says("ok");
  });
  const world = createWorld({ model });
  const client = world.start(["start", "--json"]);
  for (const text of ["one", "two"]) client.send({ type: "prompt", text });
  await client.event("result", 1);
  const { status, stderr } = await world.run(["run", "--continue", "--model", "larger", "word ".repeat(10_000)]);
  expect([status, stderr, model.requests.filter(isSummary).length]).toEqual([
    0,
    expect.not.stringMatching(/ompact/),
    1,
  ]);
});

test("a pass that frees nothing is not repeated: one message gives the sizes, and the work goes on", async () => {
  let next = 0;
  const model = await startModel((request) => {
    if (isSummary(request)) return says("Summary.");
    const reply = next < 6 ? calls("Read", { file_path: `${next++}.txt` }) : says("Read all.");
    // The provider counts far more than we do, whatever is left of the history.
    return { ...reply, usage: { inputTokens: 30_000 } };
  });
  const world = createWorld({ model, files, settings: { context: { maxTokens: 40_000 } } });
  const { stdout, stderr } = await world.run(["run", "read"]);
  expect([stdout, model.requests.filter(isSummary).length]).toEqual(["Read all.\n", 1]);
  expect(stderr.match(/Compaction is off.*about \d+ tokens.*conversation \d+, of \d+ usable/g)).toHaveLength(1);
});

test("when automatic passes keep failing, they are given up and the work goes on with the whole history", async () => {
  const bad = [says(""), { text: "half a summ", finish: "length" }, { status: 400 }];
  const model = await reader(14, { summarize: () => bad.shift() });
  const world = createWorld({ model, files, settings: { context: { maxTokens: 8000 } } });
  const { stdout, stderr } = await world.run(["run", "read"]);
  expect([stdout, stderr.match(/Compaction failed/g).length]).toEqual(["Read all.\n", 3]);
  expect(textOf(model.requests.at(-1)).match(/page \d+/g)).toHaveLength(14);
  expect(recordsOf(world).filter(({ type }) => type === "chain.compacted")).toEqual([]);
});

test("step after step of ten large results never passes the window", async () => {
  const reads = callsAll(...Array.from({ length: 10 }, () => ["Read", { file_path: "big.txt" }]));
  let steps = 0;
  const model = await startModel((request) => (isSummary(request) || steps++ === 6 ? says("ok") : reads));
  const settings = { context: { maxTokens: 16_000 } };
  const world = createWorld({ model, files: { "big.txt": page(0).repeat(20) }, settings });
  expect((await world.run(["run", "read"])).status).toBe(0);
  expect(model.requests.some(isSummary)).toBe(true);
  expect(Math.max(...model.requests.map(tokensOf))).toBeLessThan(16_000);
});
