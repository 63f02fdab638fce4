import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { batchWorld } from "../batch/support.ts";
import { jobOf, task } from "../support/gates.ts";
import { callsAll, says, startModel } from "../support/model.ts";
import { API_KEY, createWorld } from "../support/world.ts";

const plain = (value) => (value.arrayValue ? value.arrayValue.values.map(plain) : Object.values(value)[0]);
const attributesOf = ({ attributes }) => Object.fromEntries(attributes.map(({ key, value }) => [key, plain(value)]));

/** Takes OTLP over HTTP, on loopback. */
async function startCollector(status = 200) {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push({ url: request.url, headers: request.headers, body: await json(request) });
    response.writeHead(status, { "content-type": "application/json" }).end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const spans = () =>
    posts
      .flatMap(({ body }) => body.resourceSpans)
      .flatMap((resource) => resource.scopeSpans.flatMap((scope) => scope.spans))
      .map((span) => ({ ...span, attributes: attributesOf(span) }));
  return { url: `http://127.0.0.1:${server.address().port}`, posts, spans };
}

const outline = (spans, parent?: string) =>
  spans
    .filter(({ parentSpanId }) => parentSpanId === parent)
    .flatMap(({ name, spanId }) => [name, ...outline(spans, spanId).map((line) => `  ${line}`)]);

async function delegatingWorld() {
  let hasRefused = false;
  const model = await startModel((request) => {
    if (!hasRefused) {
      hasRefused = true;
      return { status: 429, headers: { "retry-after-ms": "30" } };
    }
    if (jobOf(request) === "private errand" || request.step > 0) return says("private answer");
    const reply = callsAll(["Read", { file_path: "private-missing.txt" }], task("private errand"));
    return { ...reply, usage: { inputTokens: 120, outputTokens: 7, cachedTokens: 20 } };
  });
  return createWorld({ model });
}

test("a run sends one trace of agents, model calls and tools before it exits, with no text of the conversation", async () => {
  const [world, collector] = await Promise.all([delegatingWorld(), startCollector()]);
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `${collector.url}/`, OTEL_EXPORTER_OTLP_HEADERS: "x-team=a%20b" };
  expect(await world.run(["run", "private prompt"], { env })).toMatchObject({ status: 0 });

  const spans = collector.spans();
  expect(outline(spans)).toEqual([
    "invoke_agent main",
    "  chat scripted",
    "  execute_tool Read",
    "  execute_tool Task",
    "    invoke_agent general-purpose",
    "      chat scripted",
    "  chat scripted",
  ]);
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  expect(spans[0]).toMatchObject({
    kind: 3,
    events: [{ name: "retry" }],
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "openai",
      "gen_ai.request.model": "scripted",
      "gen_ai.usage.input_tokens": 120,
      "gen_ai.usage.output_tokens": 7,
      "gen_ai.usage.cache_read.input_tokens": 20,
      "gen_ai.response.finish_reasons": ["tool_call"],
      "server.address": "127.0.0.1",
    },
  });
  expect(spans[1]).toMatchObject({
    status: { code: 2 },
    attributes: { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "Read", "error.type": "tool_failed" },
  });
  expect(collector.posts[0]).toMatchObject({ url: "/v1/traces", headers: { "x-team": "a b" } });
  expect(JSON.stringify(collector.posts)).not.toMatch(new RegExp(`private|${API_KEY}`));
});

test("a daemon traces each client as that client's environment asks, text included on request", async () => {
  const [world, collector] = await Promise.all([batchWorld([{ id: "one", prompt: "$ echo hi" }]), startCollector()]);
  await world.run(["start", "--detach"]);
  const env = {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${collector.url}/own/path`,
    OTEL_SERVICE_NAME: "nightly",
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true",
  };
  await world.run(world.args(), { env });
  await world.run(["run", "Not traced."]);
  await world.run(["stop"]);

  const spans = collector.spans();
  expect(outline(spans)).toEqual(["invoke_agent main", "  chat scripted", "  execute_tool Bash", "  chat scripted"]);
  expect(spans[1].attributes).toMatchObject({
    "gen_ai.tool.call.arguments": '{"command":"echo hi"}',
    "gen_ai.tool.call.result": expect.stringContaining("hi"),
  });
  const { attributes } = spans.at(-1);
  expect(attributes["runtime.task.id"]).toBe("one");
  expect(JSON.parse(attributes["gen_ai.input.messages"])).toEqual([
    { role: "user", parts: [{ type: "text", content: "$ echo hi" }] },
  ]);
  expect(collector.posts[0].url).toBe("/own/path");
  expect(attributesOf(collector.posts[0].body.resourceSpans[0].resource)).toEqual({ "service.name": "nightly" });
});

test("nothing is loaded without an endpoint, and one that refuses or cannot be used costs only a warning", async () => {
  const world = createWorld({ model: await startModel(() => says("Done.")) });
  const probe = 'process.on("exit", () => console.error(Object.keys(require.cache).join("\\n")));';
  const run = (env) =>
    world.run(["run", "Go."], { env: { NODE_OPTIONS: `-r ${world.write("p.cjs", probe)}`, ...env } });
  const { url } = await startCollector(400);
  const [off, refused, grpc] = await Promise.all([
    run({}),
    run({ OTEL_EXPORTER_OTLP_ENDPOINT: url }),
    run({ OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" }),
  ]);
  expect(off.stderr).not.toMatch(/opentelemetry|hono/);
  expect(refused.stderr).toContain("opentelemetry");
  expect(refused).toMatchObject({ status: 0, stderr: expect.stringContaining(`Spans could not be sent to ${url}`) });
  expect(grpc).toMatchObject({ status: 0, stderr: expect.stringContaining("No spans are sent: OTLP over gRPC") });
});
