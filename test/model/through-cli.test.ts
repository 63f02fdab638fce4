import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { LLMock } from "@copilotkit/aimock";
import { describe, expect, onTestFinished, test } from "vitest";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { lacks } from "../support/needs.ts";
import { API_KEY, createWorld, jsonLines, until } from "../support/world.ts";
import { PROTOCOLS } from "./fixtures.ts";

const files = { "greet.txt": "Hello, wrold 🌍\n" };

/** One piece of work, for either server: what the model does at each step, once the last result holds `after`. */
const STEPS = [
  { after: "", ...callsAll(["Grep", { pattern: "wrold" }], ["Read", { file_path: "greet.txt" }]), reasoning: "Look." },
  { after: "wrold 🌍", ...calls("Edit", { file_path: "greet.txt", old_string: "wrold", new_string: "世界" }) },
  { after: "greet.txt", ...calls("Bash", { command: "cat greet.txt" }), text: "Checking." },
  { after: "Hello, 世界", ...says("Mended.") },
];
const stepAt = (step: number, lastResult = "") =>
  lastResult.includes(STEPS[step].after) ? STEPS[step] : says("Lost.");

const SERVERS = {
  ours: () => startModel(({ step, results }) => stepAt(step, results.at(-1))),
  async aimock() {
    const mock = new LLMock({ host: "127.0.0.1", port: 0, chunkSize: 7 });
    mock.on({ predicate: () => true }, ({ messages }) => {
      const results = messages.filter(({ role }) => role === "tool");
      const { text, reasoning, calls } = stepAt(Math.max(0, results.length - 1), results.at(-1)?.content);
      const toolCalls = calls?.map(({ name, args }) => ({ name, arguments: JSON.stringify(args) }));
      return { ...(text && { content: text }), ...(toolCalls && { toolCalls }), reasoning };
    });
    const origin = await mock.start();
    onTestFinished(() => mock.stop());
    return { baseUrl: `${origin}/v1` };
  },
};

describe.each(PROTOCOLS)("on %s", (protocol) => {
  test.each(Object.keys(SERVERS))("a tool loop runs to its end against %s", async (server) => {
    const world = createWorld({ model: await SERVERS[server](), files, settings: { protocol } });
    const { status, stdout, stderr } = await world.run(["run", "Mend the greeting", "--mode", "bypass", "--json"]);
    expect(jsonLines(stdout).at(-1), stderr).toMatchObject({ type: "result", answer: "Mended." });
    expect([status, world.read("greet.txt")]).toEqual([0, "Hello, 世界 🌍\n"]);
  });
});

test("a session survives changes of model and protocol, and each model gets only its own reasoning back", async () => {
  const model = await startModel(({ body, results }) => ({
    ...(results.length > 0
      ? says("Seen.")
      : { calls: [{ name: "Read", args: { file_path: "greet.txt" }, id: "fn.Read:0" }] }),
    reasoning: body.model,
  }));
  const world = createWorld({ model, files });
  for (const [turn, protocol] of [...PROTOCOLS, "openai", "anthropic"].entries()) {
    const flags = ["--model", `a-model-of-${protocol}`, ...(turn > 0 ? ["--continue"] : [])];
    const { stdout, stderr } = await world.run(["run", "Read it", ...flags], { env: { RUNTIME_PROTOCOL: protocol } });
    expect(stdout, stderr).toBe("Seen.\n");
    const { messages, results, step } = model.requests.at(-1);
    expect([step, results[0]]).toEqual([2 * turn + 1, expect.stringContaining("wrold")]);
    const reasoning = messages.flatMap((message) => message.reasoning ?? []);
    expect(reasoning).toEqual(Array(turn < 3 ? 1 : 3).fill(`a-model-of-${protocol}`));
  }
});

test("cut-off calls, broken streams and repeated ids run each finished call once", async () => {
  const append = (word: string, id: string) => ({ name: "Bash", args: { command: `echo ${word} | tee -a log` }, id });
  const model = await startModel([
    { ...calls("Bash", '{"command":"echo cut >> log'), finish: "length" },
    { text: "Dropped", calls: [append("dropped", "a")], finish: "none" },
    { calls: [append("one", "a"), append("two", "a"), append("three", "")] },
    { calls: [append("four", "a")] },
    says("Done."),
  ]);
  const world = createWorld({ model });
  expect(await world.run(["run", "Go", "--mode", "bypass"])).toMatchObject({ status: 0, stdout: "Done.\n" });
  expect(world.read("log")).toBe("one\ntwo\nthree\nfour\n");
  expect(model.requests[1].results[0]).toContain("output limit");
  expect(model.requests.slice(3).map(({ results }) => results)).toEqual([["one", "two", "three"], ["four"]]);
  expect(JSON.stringify(model.requests[4].body)).not.toContain("ropped");
});

test.each([{ reasoning: "Hm" }, { text: " " }])("the turn after the reply %j works", async (reply) => {
  const model = await startModel(({ messages }) => (messages.at(-1).text.includes("Again") ? says("Here.") : reply));
  const world = createWorld({ model, settings: { protocol: "anthropic", limits: { modelRetries: 0 } } });
  await world.run(["run", "Go"]);
  expect(await world.run(["run", "Again", "--continue"])).toMatchObject({ status: 0, stdout: "Here.\n" });
});

test.each(["openai", "anthropic"])("on %s the libraries take nothing from the environment", async (protocol) => {
  const model = await startModel(({ prompt, step }) =>
    prompt.includes("Delegate") && step === 0 ? calls("Task", { description: "Help", prompt: "Help" }) : says("Done."),
  );
  let strayRequests = 0;
  const elsewhere = await listen(createServer((_, response) => response.end(String(++strayRequests))));
  const env = {
    ...Object.fromEntries(
      ["OPENAI_API_BASE", "ANTHROPIC_API_URL", "LANGSMITH_ENDPOINT", "LANGSMITH_GATEWAY"].map((name) => [
        name,
        `http://127.0.0.1:${elsewhere}`,
      ]),
    ),
    ...Object.fromEntries(
      ["OPENAI_ORG_ID", "OPENAI_ORGANIZATION", "ANTHROPIC_AUTH_TOKEN", "LANGSMITH_API_KEY"].map((name) => [
        name,
        "stray",
      ]),
    ),
    OPENAI_CUSTOM_HEADERS: "x-more: stray",
    ANTHROPIC_CUSTOM_HEADERS: "x-more: stray",
    OPENAI_LOG: "debug",
    ANTHROPIC_LOG: "debug",
    LANGSMITH_TRACING: "true",
    LANGCHAIN_TRACING_V2: "true",
  };
  const world = createWorld({ model, settings: { protocol } });
  expect(await world.run(["run", "Delegate"], { env })).toMatchObject({ status: 0, stdout: "Done.\n" });
  expect([model.requests.length, strayRequests]).toEqual([3, 0]);
  expect(JSON.stringify(model.requests.map(({ headers }) => headers))).not.toContain("stray");
});

test("a wrong base URL shows the address tried, and a refused key names its variable and is not shown", async () => {
  const model = await startModel([{ status: 401, body: { error: { message: `Bad key ${API_KEY}` } } }]);
  const world = createWorld({ model });
  const lost = await world.run(["run", "Go"], { env: { RUNTIME_BASE_URL: `${model.origin}/api/` } });
  expect(lost).toMatchObject({ status: 1, stderr: expect.stringContaining(`${model.origin}/api/chat/completions`) });
  const refused = await world.run(["run", "Go"]);
  expect(refused).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("RUNTIME_API_KEY") });
  expect(refused.stderr).not.toContain(API_KEY);
});

async function listen(server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

function bridge(socket, port: number | string) {
  const onward = connect(Number(port), "127.0.0.1");
  socket
    .on("error", () => onward.destroy())
    .pipe(onward.on("error", () => socket.destroy()))
    .pipe(socket);
}

test.skipIf(lacks("openssl", "version"))(
  "HTTPS works directly and through a proxy, and checks the certificate",
  async () => {
    const model = await startModel(() => says("Safe."));
    const world = createWorld({ model });
    const subject = "-subj /CN=model.test -addext subjectAltName=DNS:model.test,IP:127.0.0.1";
    const args = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem ${subject}`;
    execFileSync("openssl", args.split(" "), { cwd: world.project, stdio: "ignore" });
    const identity = { key: world.read("key.pem"), cert: world.read("cert.pem") };
    const port = await listen(createTlsServer(identity, (socket) => bridge(socket, new URL(model.origin).port)));
    const tunnels = [];
    const proxy = createServer().on("connect", ({ url }, socket) => {
      tunnels.push(url);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      bridge(socket, port);
    });
    const HTTPS_PROXY = `http://127.0.0.1:${await listen(proxy)}`;
    const local = { HTTPS_PROXY, NO_PROXY: "127.0.0.1", RUNTIME_BASE_URL: `https://127.0.0.1:${port}` };
    const trusting = { ...local, NODE_EXTRA_CA_CERTS: world.path("cert.pem") };
    const run = (env) => world.run(["run", "Go"], { env });

    expect(await run(local)).toMatchObject({ status: 1, stderr: expect.stringContaining("NODE_EXTRA_CA_CERTS") });
    expect((await run(trusting)).stdout).toBe("Safe.\n");
    // Only the proxy knows this name.
    expect((await run({ ...trusting, RUNTIME_BASE_URL: "https://model.test" })).stdout).toBe("Safe.\n");
    expect(tunnels).toEqual(["model.test:443"]);
  },
);

test("a key is sent without the space around it, and one with a stray character is refused unsent and unshown", async () => {
  const model = await startModel([says("Hi.")]);
  const world = createWorld({ model });
  const runWith = (key: string) => world.run(["run", "Go"], { env: { RUNTIME_API_KEY: key } });
  const refused = await runWith(`${API_KEY}…`);
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringMatching(/RUNTIME_API_KEY.*non-ASCII/) });
  expect(refused.stderr).not.toContain(API_KEY.slice(-8));
  await runWith(` ${API_KEY} \r\n`);
  expect(model.requests.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${API_KEY}`]);
});

test("after a crash in a call, a new prompt follows one result for each call, and none of them runs", async () => {
  const commands = ["echo x >> log; exec sleep 600", "touch second"];
  const model = await startModel([callsAll(...commands.map((command) => ["Bash", { command }])), says("Fine.")]);
  const world = createWorld({ model, settings: { mode: "bypass", protocol: "anthropic" } });
  const killed = world.start(["run", "Go"]);
  await until(() => world.exists("log"));
  killed.child.kill("SIGKILL");
  await killed.exited;
  expect((await world.run(["run", "--continue", "Something else"])).stdout).toBe("Fine.\n");
  expect(model.requests[1].messages.slice(2)).toMatchObject([
    { role: "tool", text: expect.stringContaining("outcome is unknown") },
    { role: "tool" },
    { role: "user", text: expect.stringContaining("Something else") },
  ]);
  expect([world.read("log"), world.exists("second")]).toEqual(["x\n", false]);
});
