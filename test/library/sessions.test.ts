import { expect, test } from "vitest";
import { jobOf, never, task } from "../support/gates.ts";
import { calls, callsAll, says, startModel } from "../support/model.ts";
import { createWorld } from "../support/world.ts";
import { runProgram } from "./program.ts";

test("a session streams events, keeps its history, and shares the program's tools with subagents", async () => {
  const model = await startModel((request) => {
    if (jobOf(request) === "Add for me")
      return request.step === 0 ? calls("Add", { a: 2, b: 3 }) : says(request.results[0]);
    return [
      callsAll(["Add", { a: 1, b: "x" }], task("Add for me")),
      { reasoning: "Hmm.", text: `It is ${request.results[1]}.`, chunkChars: 3 },
      says("Second"),
      says("Third"),
    ][request.step];
  });
  const world = createWorld({ model });
  const seen = await runProgram(
    world,
    async ({ createRuntime, defineTool, z }) => {
      const input = z.object({ a: z.number(), b: z.number() });
      const add = defineTool({ name: "Add", description: "Adds.", input, run: ({ a, b }) => String(a + b) });
      const runtime = await createRuntime({ tools: [add], settings: { permissions: { allow: ["Add"] } } });
      const events = [];
      const session = await runtime.openSession({ onEvent: (event) => events.push(event) });
      const first = await session.prompt("Sum");
      const firstEvents = events.splice(0);
      const second = await session.prompt("Again");
      await session.close();
      const third = await (await runtime.openSession({ id: session.id })).prompt("Once more");
      await runtime.close();
      return { first, firstEvents, answers: [second.answer, third.answer] };
    },
    { imports: { z: "zod" } },
  );

  const { sessionId } = seen.first;
  expect(seen.first).toEqual({ status: "done", answer: "It is 5.", sessionId, usage: expect.any(Object), denials: [] });
  expect(seen.answers).toEqual(["Second", "Third"]);
  const ofType = (type: string) => seen.firstEvents.filter((event) => event.type === type);
  expect(ofType("text").map(({ text }) => text)).toEqual(["It ", "is ", "5."]);
  expect(ofType("reasoning")).toMatchObject([{ text: "Hmm" }, { text: "." }]);
  expect(ofType("tool.ended")).toMatchObject([
    { agent: sessionId, tool: "Add", isError: true },
    { agent: `${sessionId}.1`, tool: "Add", text: "5", isError: false },
    { agent: sessionId, tool: "Task", text: "5" },
  ]);
  expect(seen.firstEvents.at(-1)).toEqual({ type: "agent.ended", agent: sessionId, status: "done" });
});

test("onApproval decides each call, and nothing runs without a valid yes", async () => {
  const write = (name: string): [string, object] => ["Write", { file_path: name, content: "x\n" }];
  const model = await startModel((request) =>
    request.step === 0 ? callsAll(...jobOf(request).split(" ").map(write)) : says(request.results.join("|")),
  );
  const world = createWorld({ model });
  const seen = await runProgram(world, async ({ createRuntime }) => {
    const runtime = await createRuntime();
    const previews = [];
    const decided = await runtime.run("yes no", {
      onApproval({ input, preview }) {
        previews.push(preview);
        const name = input.file_path;
        input.file_path = "tampered";
        return name === "yes" ? { decision: "once" } : { decision: "no", reason: "Not that one" };
      },
    });
    const unattended = await runtime.run("nobody");
    const failure = (listeners) => runtime.run("failing", listeners).catch((error) => error.message);
    const mistake = () => {
      throw new Error("Mine");
    };
    const failures = [
      await failure({ onApproval: () => true }),
      await failure({ onApproval: mistake }),
      await failure({
        onApproval: () => new Promise(() => {}),
        onEvent: async ({ type }) => type === "reply" && mistake(),
      }),
    ];
    await runtime.close();
    return { decided, previews, unattended, failures };
  });

  expect(seen.previews[0]).toContain("+x");
  expect(seen.decided.answer).toContain("The user denied this call: Not that one");
  expect(seen.unattended.denials).toMatchObject([{ tool: "Write", summary: "Write(nobody)" }]);
  expect(seen.failures).toEqual([expect.stringContaining("Bad answer from onApproval"), "Mine", "Mine"]);
  expect(["yes", "no", "nobody", "tampered", "failing"].filter(world.exists)).toEqual(["yes"]);
});

test("a signal or close interrupts a turn, which can be steered and resumed", async () => {
  const model = await startModel((request) => {
    if (jobOf(request) === "Hang") return request.step === 0 ? calls("Glob", { pattern: "*" }) : never();
    return request.step === 0 ? calls("Bash", { command: "touch made" }) : says(request.messages.at(-1).text);
  });
  const world = createWorld({ model });
  const seen = await runProgram(world, async ({ createRuntime }) => {
    const runtime = await createRuntime();
    const stop = new AbortController();
    const questions = [];
    let busy: string;
    const session = await runtime.openSession({
      async onApproval({ signal }) {
        if (questions.push(signal) === 1) return new Promise(() => stop.abort());
        busy = await session.prompt("Meanwhile").catch((error) => error.code);
        await session.steer("Steered");
        return { decision: "once" };
      },
    });
    const interrupted = await session.prompt("Touch", { signal: stop.signal });
    const early = await session.prompt("Never", { signal: stop.signal }).catch((error) => error.name);
    const resumed = await session.resume();
    const closed = await runtime.run("Hang", { onEvent: ({ type }) => type === "tool.ended" && runtime.close() });
    const late = await session.prompt("Late").catch((error) => error.message);
    return { interrupted, early, busy, resumed, closed, late, withdrawn: questions.map(({ aborted }) => aborted) };
  });

  expect(seen).toMatchObject({
    interrupted: { status: "interrupted", errorCode: "cancelled" },
    early: "AbortError",
    busy: "busy",
    resumed: { status: "done", answer: "Steered" },
    closed: { status: "interrupted" },
    late: "This runtime is closed.",
    withdrawn: [true, false],
  });
  expect(world.exists("made")).toBe(true);
});

test("one signal stops many runs, and closing while work starts leaves nothing running", async () => {
  const statuses = await runProgram(createWorld({ model: await startModel(never) }), async ({ createRuntime }) => {
    const runtime = await createRuntime();
    const stop = new AbortController();
    let started = 0;
    const onEvent = ({ type }) => type === "agent.started" && ++started === 12 && stop.abort();
    const runs = await Promise.all(
      Array.from({ length: 12 }, () => runtime.run("Wait", { signal: stop.signal, onEvent })),
    );
    await runtime.close();
    for (const ticks of [0, 1, 2, 4]) {
      const brief = await createRuntime();
      const work = Promise.allSettled([brief.batch([`Wait ${ticks}`]), brief.run("Wait")]);
      for (let tick = 0; tick < ticks; tick++) await new Promise(setImmediate);
      await brief.close();
      await work;
    }
    return runs.map(({ status }) => status);
  });
  expect(statuses).toEqual(Array(12).fill("interrupted"));
});

test("bad options, settings and tools are refused by name", async () => {
  const messages = await runProgram(createWorld(), async ({ createRuntime }) => {
    const tool = { name: "Read", description: "Mine.", input: { type: "object" }, run: () => "" };
    const runtime = await createRuntime();
    const attempts = [
      createRuntime({ model: "m" }),
      createRuntime({ settings: { modle: "m" } }),
      createRuntime({ project: "missing" }),
      createRuntime({ tools: [tool] }),
      createRuntime({ tools: [{ ...tool, name: "Mine", run: 1 }] }),
      runtime.run(" "),
      runtime.openSession({ id: "../x" }),
      runtime.batch(["a"], { verfy: "true" }),
      runtime.batch([{ prompt: "a", verfy: "true" }]),
      runtime.batch(["a"]),
    ];
    const outcomes = await Promise.allSettled(attempts);
    await runtime.close();
    return outcomes.map(({ reason }) => `${reason?.code}: ${reason?.message}`);
  });
  expect(messages).toEqual(
    [
      /^bad_usage.*"model"/,
      /^bad_settings.*"modle"/,
      /^bad_usage.*missing does not exist/,
      /^bad_usage.*Read: another tool/,
      /^bad_usage.*Mine: run: expected a function/,
      /^bad_usage.*prompt: it is empty/,
      /^bad_usage.*"\.\.\/x"/,
      /^bad_usage.*"verfy"/,
      /^bad_input.*did you mean "verify"/s,
      /^bad_settings/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});
