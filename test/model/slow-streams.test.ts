import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { Draft } from "../../src/model/draft.ts";
import { says, startModel } from "../support/model.ts";
import { eventsOf } from "../support/model-streams.ts";
import { SCALE, textOf } from "../support/oracles.ts";
import { createWorld } from "../support/world.ts";
import { connect, PROTOCOLS, STREAM } from "./fixtures.ts";

const REPLY = { text: "", reasoning: "", calls: [], usage: null, finish: "complete", chunkChars: 2 } as const;

test.each(PROTOCOLS)("on %s, slow reasoning, text and arguments each keep the idle limit away", async (protocol) => {
  const steps = [vi.spyOn(Draft.prototype, "add"), vi.spyOn(Draft.prototype, "addArguments")];
  const piecesRead = () => steps.flatMap(({ mock }) => mock.calls).filter(([, text]) => text?.includes("§")).length;
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers().restoreAllMocks());
  const text = "§".repeat(8);
  const reply = { ...REPLY, text, reasoning: text, calls: [{ id: "a", name: "Bash", args: `{"a":"${text}"}` }] };
  const model = await startModel([
    async (response, request) => {
      response.writeHead(200, STREAM);
      for (const event of eventsOf(reply, request)) {
        const before = piecesRead();
        response.write(event);
        if (!event.includes("delta") || !event.includes("§")) continue;
        while (piecesRead() === before && !response.destroyed) await nextTurn();
        vi.advanceTimersByTime(900);
      }
      response.end();
    },
  ]);
  const attempt = await (await connect(model, protocol, { idleMs: 1000 }))();
  expect(attempt).toMatchObject({ ok: true, message: { text, reasoning: text, calls: [{ input: { a: text } }] } });
});

test("a silent model is given up at the configured limit, and tried again as often as set, in plain sight", async () => {
  const model = await startModel(() => (response) => response.writeHead(200, STREAM).write(": busy\n\n"));
  const world = createWorld({ model, settings: { limits: { modelIdleSeconds: 0.2, modelRetries: 1 } } });
  const { status, stdout, stderr } = await world.run(["run", "Go"]);
  expect([status, stdout]).toEqual([1, ""]);
  expect(stderr.match(/no progress for 0\.2 s.*/g)).toEqual([
    expect.stringMatching(/ in \d+ ms/),
    expect.stringContaining("modelIdleSeconds"),
  ]);
});

test.each(PROTOCOLS)("on %s, any reply arrives the same wherever its packets end", async (protocol) => {
  const text = textOf([...'a 字😀\n\r\\"\u2028', "data: [DONE]\n\n", "x".repeat(300)], 6);
  const reply = fc.record({ text, reasoning: text, value: text, chunkChars: fc.constantFrom(7, 64) });
  const sizes = fc.array(fc.integer({ min: 1, max: 900 }), { minLength: 1 });
  let answer = says("");
  const ask = await connect(await startModel(() => answer), protocol);
  const property = fc.asyncProperty(reply, sizes, fc.constantFrom("\n", "\r\n"), async (parts, cuts, ending) => {
    const { value, chunkChars, ...words } = parts;
    const calls = [{ id: "a", name: "Bash", args: JSON.stringify({ value }) }];
    answer = async (response, request) => {
      const events = eventsOf({ ...REPLY, ...words, chunkChars, calls }, request);
      const bytes = Buffer.from(events.join("").replaceAll("\n", ending));
      response.writeHead(200, STREAM);
      for (let at = 0, nth = 0; at < bytes.length; nth++) {
        response.write(bytes.subarray(at, at + cuts[nth % cuts.length]));
        at += cuts[nth % cuts.length];
        await nextTurn();
      }
      response.end();
    };
    const { message } = await ask();
    expect({ reasoning: "", ...message }).toMatchObject({ ...words, calls: [{ input: { value } }] });
  });
  await fc.assert(property, { seed: 5, numRuns: 25 * SCALE });
});
