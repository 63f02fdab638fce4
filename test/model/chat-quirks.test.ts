import fc from "fast-check";
import { expect, test } from "vitest";
import { readChat } from "../../src/model/chat/reader.ts";
import { Draft } from "../../src/model/draft.ts";
import { says, startModel } from "../support/model.ts";
import { connect, result, streams, user } from "./fixtures.ts";

const delta = (fields, finish_reason = null) => ({ choices: [{ delta: fields, finish_reason }] });
const STOP = delta({}, "stop");

function read(...chunks) {
  const draft = new Draft();
  chunks.forEach(readChat(draft));
  return draft;
}

test("calls are put together however a gateway numbers, names and splits their fragments", () => {
  const value = fc.oneof(fc.constantFrom("{", "}", "{}", '"}'), fc.string(), fc.constant({ inner: {} }));
  const input = fc.dictionary(fc.constantFrom("a", "b"), value, { noNullPrototype: true });
  const call = fc.record({ name: fc.constantFrom("Read", "Bash"), input });
  const style = fc.record({
    index: fc.constantFrom("own", "zero", "none"),
    id: fc.constantFrom("first", "same", "fresh", "empty"),
    repeatsName: fc.boolean(),
    size: fc.constantFrom(1, 3, 1000, "object"),
  });
  const property = fc.property(fc.array(call, { maxLength: 4 }), style, (wanted, { index, id, repeatsName, size }) => {
    const chunks = wanted.flatMap(({ name, input }, position) => {
      const parts = size === "object" ? [input] : JSON.stringify(input).match(new RegExp(`.{1,${size}}`, "g"));
      return parts.map((part, nth) => {
        const ids = { first: nth ? undefined : `c${position}`, same: `c${position}`, fresh: `c${position}-${nth}` };
        const fragment = {
          index: { own: position, zero: 0 }[index],
          id: id === "empty" ? "" : ids[id],
          function: { name: nth === 0 || repeatsName ? name : undefined, arguments: part },
        };
        return delta({ tool_calls: [fragment] });
      });
    });
    const { calls } = read(...chunks, STOP).toMessage("");
    expect(calls.map(({ id: _, ...rest }) => rest)).toEqual(wanted);
  });
  fc.assert(property, { seed: 11, numRuns: 1000 });
});

test("fragments of two calls can interleave", () => {
  const part = (index, name, args) => delta({ tool_calls: [{ index, function: { name, arguments: args } }] });
  const draft = read(part(0, "A", '{"a":'), part(1, "B", '{"b":'), part(0, null, "1}"), part(1, null, "2}"), STOP);
  expect(draft.toMessage("").calls.map(({ input }) => input)).toEqual([{ a: 1 }, { b: 2 }]);
});

test("a second finish chunk changes nothing, and a failing reason is no answer", () => {
  expect(read(delta({}, "length"), STOP).finish).toBe("length");
  expect(() => read(delta({ content: "Half" }, "error"))).toThrow('"error"');
});

test("DeepSeek's cache hits and reasoning that is counted only in the total are both seen", () => {
  const usage = { prompt_tokens: 100, completion_tokens: 5, total_tokens: 160, prompt_cache_hit_tokens: 64 };
  expect(read({ usage }).tokens).toMatchObject({ inputTokens: 100, outputTokens: 60, cachedTokens: 64 });
});

const call = (more = {}) => ({ tool_calls: [{ id: "a", function: { name: "Bash", arguments: "{}" }, ...more }] });
const extra_content = { google: { thought_signature: "signed" } };
const detail = (more) => ({ type: "reasoning.text", index: 0, ...more });

test.each([
  ["vLLM", [{ reasoning: "So" }, call()], { reasoning: "So" }],
  ["Gemini", [call({ extra_content })], { tool_calls: [{ extra_content }] }],
  [
    "OpenRouter",
    [
      { reasoning: "S", reasoning_details: [detail({ text: "S" })] },
      { reasoning: "o", reasoning_details: [detail({ text: "o" })] },
      { reasoning_details: [detail({ signature: "signed" }), { type: "reasoning.encrypted", data: "x" }] },
      call(),
    ],
    { reasoning_details: [detail({ text: "So", signature: "signed" }), { type: "reasoning.encrypted", data: "x" }] },
  ],
])("reasoning goes back as %s sent it", async (_, deltas, expected) => {
  const model = await startModel([streams(...deltas.map((one) => delta(one)), STOP), says("Done")]);
  const ask = await connect(model);
  await ask([user("Go"), (await ask()).message, result("a", "fine")]);
  expect(model.requests[1].body.messages[2]).toMatchObject(expected);
});

test("DeepSeek gets the reasoning field on another model's replies too", async () => {
  const model = await startModel([says("Done")]);
  const reply = { role: "assistant", text: "Hi", reasoning: "Private", calls: [] };
  await (await connect(model, "openai", { provider: "deepseek" }))([user("Go"), reply, user("On")]);
  expect(model.requests[0].body.messages[2]).toEqual({ role: "assistant", content: "Hi", reasoning_content: "" });
});
