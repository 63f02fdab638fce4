import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { calls, callsAll, says, sse, startModel } from "../support/model.ts";
import { eventsOf } from "../support/model-streams.ts";
import { API_KEY } from "../support/world.ts";
import { connect, PROMPT, PROTOCOLS, result, STREAM, user } from "./fixtures.ts";

const streamOf = (reply, request) =>
  eventsOf({ text: "", reasoning: "", calls: [], usage: null, finish: "complete", chunkChars: 4, ...reply }, request);

describe.each(PROTOCOLS)("%s", (protocol) => {
  test("a reply streams its reasoning and text, and comes back with its calls and token counts", async () => {
    const usage = { inputTokens: 900, outputTokens: 40, cachedTokens: 700 };
    const reply = { ...callsAll(["Bash", { command: "ls" }], ["Bash", ""]), text: "Looking.", reasoning: "Hmm, so" };
    const model = await startModel([{ ...reply, usage, chunkChars: 3 }]);
    const seen = { text: [], reasoning: [] };
    const ask = await connect(model, protocol);
    const attempt = await ask([user("Go")], { onDelta: ({ kind, text }) => seen[kind].push(text) });

    expect(attempt).toMatchObject({ ok: true, finish: "complete", tokens: usage });
    expect(attempt.message).toMatchObject({ text: "Looking.", reasoning: "Hmm, so" });
    expect(attempt.message.calls).toEqual([
      { id: "call_1", name: "Bash", input: { command: "ls" } },
      { id: "call_2", name: "Bash", input: {} },
    ]);
    expect(seen).toEqual({ text: ["Loo", "kin", "g."], reasoning: ["Hmm", ", s", "o"] });
    const { headers, system, tools } = model.requests[0];
    expect([system, tools]).toEqual(["Be careful.", ["Bash"]]);
    expect(headers["x-api-key"] ?? headers.authorization).toContain(API_KEY);
  });

  test("arguments that are cut off are not mended, whatever the stop reason says", async () => {
    const cut = calls("Bash", '{"command":"rm -rf build');
    const model = await startModel([{ ...cut, finish: "length" }, cut, { ...calls("Bash", ""), finish: "length" }]);
    const ask = await connect(model, protocol);
    for (const finish of ["length", "complete", "length"]) {
      const malformed = expect.stringContaining("output limit");
      const attempt = await ask();
      expect(attempt).toMatchObject({ finish, message: { calls: [{ malformed }] } });
      expect(attempt.message.calls[0].input).toEqual({});
    }
  });

  test("a refusal is told apart, and missing token counts are estimated", async () => {
    const ask = await connect(await startModel([{ text: "不".repeat(100), finish: "refusal", usage: null }]), protocol);
    const { finish, tokens } = await ask([user("word ".repeat(1000))]);
    expect(finish).toBe("refusal");
    expect(tokens.inputTokens).toBeGreaterThan(1000);
    expect(tokens.outputTokens).toBeGreaterThanOrEqual(100);
  });

  test("a stream that closes early, drops or reports an error is a failure to retry", async () => {
    const error = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };
    const half = (end) => (response, request) =>
      response
        .writeHead(200, STREAM)
        .write(streamOf({ text: "Half", finish: "none" }, request).join(""), () => end(response));
    const model = await startModel([
      half((response) => response.end()),
      half((response) => response.destroy()),
      half((response) => response.end(sse(error))),
      half((response) => response.end('event: content_block_delta\ndata: {"cho')),
    ]);
    const ask = await connect(model, protocol);
    for (const cause of ["ended before", "broke off", "Overloaded", "failed during"]) {
      const attempt = await ask();
      expect(attempt.fault).toMatchObject({ code: "model_unavailable", message: expect.stringContaining(cause) });
      expect(attempt.tokens.outputTokens).toBeGreaterThan(0);
    }
  });

  test("silence and keep-alives run into the idle limit", async () => {
    function keepAlive(response) {
      response.writeHead(200, STREAM);
      const beat = `: busy\n\n${sse({ type: "ping", choices: [{ delta: { content: "" } }] })}`;
      const timer = setInterval(() => response.write(beat), 10);
      response.on("close", () => clearInterval(timer));
    }
    for (const answer of [() => {}, keepAlive]) {
      const ask = await connect(await startModel([answer]), protocol, { idleMs: 150 });
      expect((await ask()).fault).toMatchObject({
        code: "model_unavailable",
        remedy: expect.stringContaining("modelIdleSeconds"),
      });
    }
  });

  test("cancelling drops the connection, before the headers or after", async () => {
    const [early, late] = [new AbortController(), new AbortController()];
    const closed = [];
    const hold = (act) => (response, request) => {
      closed.push(new Promise((done) => response.on("close", done)));
      act(response, request);
    };
    const model = await startModel([
      hold(() => early.abort()),
      hold((response, request) =>
        response.writeHead(200, STREAM).write(streamOf({ text: "Half", finish: "none" }, request).join("")),
      ),
    ]);
    const ask = await connect(model, protocol);
    const cancelled = { ok: false, fault: { code: "cancelled" } };
    expect(await ask(undefined, { signal: early.signal })).toMatchObject(cancelled);
    expect(await ask(undefined, { signal: late.signal, onDelta: () => late.abort() })).toMatchObject(cancelled);
    expect(await ask(undefined, { signal: early.signal })).toMatchObject(cancelled);
    await Promise.all(closed);
    expect(model.requests).toHaveLength(2);
  });

  test("characters split between packets arrive whole, and a response left open holds nothing up", async () => {
    const model = await startModel([
      async (response, request) => {
        response.writeHead(200, STREAM);
        const bytes = Buffer.from(streamOf({ text: "你好🙂é" }, request).join("").replaceAll("\n", "\r\n"));
        for (const byte of bytes) await new Promise((done) => response.write(Buffer.of(byte), done));
      },
    ]);
    expect((await (await connect(model, protocol))()).message.text).toBe("你好🙂é");
  });

  test("requests share one connection", async () => {
    const ports = new Set();
    const model = await startModel(() => (response, request) => {
      ports.add(response.socket.remotePort);
      response.writeHead(200, STREAM).end(streamOf({ text: "Hi" }, request).join(""));
    });
    for (let step = 0; step < 3; step++) {
      await (await connect(model, protocol))();
      await new Promise(setImmediate);
    }
    expect(ports.size).toBe(1);
  });

  test("reasoning goes back to the model that wrote it, after a trip to disk too, and to no other", async () => {
    const model = await startModel(({ step }) => (step ? says("Done") : { ...calls("Bash"), reasoning: "Think" }));
    const ask = await connect(model, protocol);
    const reply = JSON.parse(JSON.stringify((await ask()).message));
    reply.calls[0].id = "reassigned";
    const chain = [user("Go"), reply, result("reassigned", "fine")];
    await ask(chain);
    for (const other of PROTOCOLS) await (await connect(model, other, { model: "another" }))(chain);
    const sent = model.requests.slice(1).map(({ messages }) => messages[1].reasoning);
    expect(sent).toEqual(["Think", undefined, undefined, undefined]);
  });

  test("images reach a model that takes them, and become a note for one that does not", async () => {
    const model = await startModel(() => says("Seen"));
    const ask = await connect(model, protocol);
    const reply = { role: "assistant", text: "", calls: ["a", "b"].map((id) => ({ id, name: "Read", input: {} })) };
    const images = [{ mediaType: "image/png", base64: "AAAA" }];
    const chain = [user("Go"), reply, result("a", "cat.png", { images }), result("b", "text")];
    await ask(chain);
    await ask(chain, { acceptsImages: false });
    const sent = model.requests.map(({ messages }) => messages.flatMap((message) => message.images ?? []));
    expect(sent).toEqual([["data:image/png;base64,AAAA"], []]);
    expect(model.requests[1].results[0]).toContain("does not take images");
  });

  test("a request with no tools or system prompt leaves them out, and takes its own output cap", async () => {
    const model = await startModel([says("Hi")]);
    const ask = await connect(model, protocol, { maxOutputTokens: 900, temperature: 0, apiKey: undefined });
    await ask([user("Go")], { prompt: { system: "", tools: [], hash: "bare" }, maxOutputTokens: 77 });
    const { body, headers } = model.requests[0];
    expect(body).not.toHaveProperty("tools");
    expect([body.max_tokens ?? body.max_output_tokens, body.temperature]).toEqual([77, 0]);
    expect(headers.authorization ?? headers["x-api-key"]).toBeUndefined();
  });

  test("any chain makes a valid request that loses none of the user's words", async () => {
    const text = fc.string({
      unit: fc.constantFrom("a", " ", "\n", "\ud83d", "\ude42", "\\", "ud83d", '"'),
      maxLength: 5,
    });
    const call = fc.record({ id: text, name: text, input: fc.dictionary(text, text, { maxKeys: 1 }), output: text });
    const step = fc.oneof(text, fc.record({ text, calls: fc.array(call, { maxLength: 3 }) }));
    const model = await startModel(() => says("Fine"));
    const ask = await connect(model, protocol);
    const property = fc.asyncProperty(text, fc.array(step, { maxLength: 6 }), async (first, steps) => {
      const chain = [user(first)];
      for (const next of [...steps, "last"]) {
        if (typeof next === "string") chain.push(user(next));
        else {
          const all = next.calls.map((one, index) => ({ ...one, id: `${chain.length}-${index}-${one.id}` }));
          chain.push(
            { role: "assistant", text: next.text, calls: all },
            ...all.map((one) => result(one.id, one.output)),
          );
        }
      }
      expect((await ask(chain, { prompt: PROMPT })).fault).toBeUndefined();
      const words = (messages) =>
        messages.flatMap(
          (one) => (one.role === "user" ? one.text.toWellFormed().match(/[^\s\w()]|ud83d/gu) : null) ?? [],
        );
      const { messages } = model.requests.at(-1);
      expect(words(messages)).toEqual(words(chain));
      expect(messages.map(({ role }) => role).join()).not.toContain("user,user");
    });
    await fc.assert(property, { seed: 7, numRuns: 60 });
  });
});
