import { expect, test } from "vitest";
import { estimateTokens } from "../../src/model/estimate.ts";
import { calls, says, startModel } from "../support/model.ts";
import { connect, PROMPT, PROTOCOLS, result, streams, user } from "./fixtures.ts";

async function bodyOf(protocol, settings, request = {}) {
  const model = await startModel([says("Hi")]);
  await (await connect(model, protocol, settings))(undefined, request);
  return model.requests[0].body;
}

/** Takes some steps of a tool loop, and gives the chain. */
async function loop(ask, steps: number) {
  const chain = [user("Go")];
  while (steps--) {
    const { message } = await ask(chain);
    chain.push(message, result(message.calls[0].id, "fine"));
  }
  return chain;
}

test("an unknown chat server is sent no field that it might refuse", async () => {
  expect(Object.keys(await bodyOf("openai", {})).sort()).toEqual([
    "messages",
    "model",
    "stream",
    "stream_options",
    "tools",
  ]);
});

test.each([
  [
    "openai",
    { model: "openai/gpt-6", maxOutputTokens: 9, reasoningEffort: "low" },
    { max_completion_tokens: 9, reasoning_effort: "low" },
  ],
  ["openai", { model: "anthropic/claude-opus-5", provider: "openrouter" }, { cache_control: { type: "ephemeral" } }],
  [
    "openai-responses",
    { model: "gpt-6" },
    {
      store: false,
      include: ["reasoning.encrypted_content"],
      reasoning: { summary: "auto" },
      tools: [{ strict: false }],
    },
  ],
  [
    "anthropic",
    { model: "claude-opus-5-5", reasoningEffort: "high" },
    { max_tokens: 32_000, thinking: { type: "adaptive", display: "summarized" }, output_config: { effort: "high" } },
  ],
  [
    "anthropic",
    { model: "claude-sonnet-4-20250514", reasoningEffort: "high", maxOutputTokens: 4000 },
    { thinking: { type: "enabled", budget_tokens: 3000 } },
  ],
  ["anthropic", { model: "claude-3-haiku-20240307" }, { max_tokens: 4096 }],
])("%s with %j", async (protocol, settings, expected) => {
  expect(await bodyOf(protocol, settings)).toMatchObject(expected);
});

test("a temperature that the model cannot take is refused before anything is sent", async () => {
  const ask = await connect(await startModel([]), "anthropic", { model: "claude-opus-5", temperature: 0.2 });
  expect((await ask()).fault).toMatchObject({
    code: "model_rejected",
    message: expect.stringContaining("temperature"),
  });
});

test("an organisation that may not see reasoning summaries works without them", async () => {
  const refusal = { error: { message: "Your organization must be verified to generate reasoning summaries." } };
  const model = await startModel(({ body }) => (body.reasoning.summary ? { status: 400, body: refusal } : says("Hi")));
  const ask = await connect(model, "openai-responses", { model: "gpt-5" });
  expect([(await ask()).ok, (await ask()).ok, model.requests.length]).toEqual([true, true, 3]);
});

test.each(PROTOCOLS)("on %s each request starts with the one before", async (protocol) => {
  const model = await startModel(() => ({ ...calls("Bash"), reasoning: "So" }));
  await loop(await connect(model, protocol), 4);
  const texts = model.requests.map(({ body: { messages, input, ...rest } }) =>
    JSON.stringify([rest, messages ?? input], (key, value) => (key === "cache_control" ? undefined : value)),
  );
  for (const step of [1, 2, 3]) expect(texts[step]).toContain(texts[step - 1].slice(0, -2));
});

test("Anthropic gets cache breakpoints on the shared prompt and the last two inputs", async () => {
  const model = await startModel(() => calls("Bash"));
  await loop(await connect(model, "anthropic"), 4);
  const { system, messages } = model.requests[3].body;
  expect(system[0].cache_control).toEqual({ type: "ephemeral" });
  expect(messages.flatMap(({ content }, index) => (content.at(-1).cache_control ? [index] : []))).toEqual([4, 6]);
});

test("Responses gets a cache key for each conversation", async () => {
  const model = await startModel(() => calls("Bash"));
  const ask = await connect(model, "openai-responses");
  await loop(ask, 2);
  await ask([user("Another task")]);
  const [first, second, other] = model.requests.map(({ body }) => body.prompt_cache_key);
  expect([first === second, first === other]).toEqual([true, false]);
});

test("Anthropic's thinking is dropped once the history or the prompt that it was signed for has changed", async () => {
  const model = await startModel(() => ({ ...calls("Bash"), reasoning: "So" }));
  const ask = await connect(model, "anthropic");
  const chain = await loop(ask, 1);
  await ask([user("A summary"), ...chain.slice(1)], { epoch: 1 });
  await ask(chain, { prompt: { ...PROMPT, system: "Be quick.", hash: "prompt-two" } });
  await ask(chain);
  expect(model.requests.slice(1).map(({ messages }) => messages[1].reasoning)).toEqual([undefined, undefined, "So"]);
});

test("Anthropic's blocks go back in their order, and its cache writes are counted", async () => {
  const blocks = [
    { type: "redacted_thinking", data: "one" },
    { type: "text", text: "First." },
    { type: "tool_use", id: "a", name: "Bash", input: { command: "ls" } },
    { type: "redacted_thinking", data: "two" },
    { type: "text", text: "Second." },
  ];
  const usage = { input_tokens: 5, cache_creation_input_tokens: 20, cache_read_input_tokens: 100 };
  const events = [
    { type: "message_start", message: { usage } },
    ...blocks.map((content_block, index) => ({ type: "content_block_start", index, content_block })),
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 9 } },
  ];
  const model = await startModel([streams(...events), says("Done")]);
  const ask = await connect(model, "anthropic");
  const { message, tokens } = await ask();
  await ask([user("Go"), message, result("a", "No", { isError: true })]);
  expect(tokens).toEqual({ inputTokens: 125, outputTokens: 9, cachedTokens: 100, cacheWriteTokens: 20 });
  expect(model.requests[1].body.messages.slice(1)).toMatchObject([
    { content: blocks },
    { content: [{ is_error: true }] },
  ]);
});

test("a Responses reply whose items never finished still goes back whole", async () => {
  const cut = streams(
    { type: "response.output_item.done", output_index: 1, item: { type: "message", content: [{ text: "Writing." }] } },
    {
      type: "response.output_item.added",
      output_index: 2,
      item: { type: "function_call", call_id: "a", name: "Bash" },
    },
    { type: "response.incomplete", response: { status: "incomplete" } },
  );
  const model = await startModel([cut, says("Done")]);
  const ask = await connect(model, "openai-responses");
  await ask([user("Go"), (await ask()).message, result("a", "Cut off")]);
  expect(model.requests[1].messages[1]).toMatchObject({ text: "Writing.", calls: [{ id: "a" }] });
});

test("estimates count Chinese by the character and an image by itself, not by its encoding", () => {
  const images = [{ mediaType: "image/png", base64: "A".repeat(1_000_000) }];
  const [english, chinese, image] = [user("word ".repeat(1000)), user("模型".repeat(500)), result("a", "", { images })];
  for (const message of [english, chinese, image]) {
    expect(estimateTokens([message])).toBeGreaterThan(1000);
    expect(estimateTokens([message])).toBeLessThan(2000);
  }
});
