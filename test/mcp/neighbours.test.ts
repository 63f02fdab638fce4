import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { expand } from "../../src/mcp/definition.ts";
import { callsAll, says, startModel } from "../support/model.ts";
import { bashEach, SCALE, textOf } from "../support/oracles.ts";
import { API_KEY, createWorld } from "../support/world.ts";
import { EVERYTHING, odd, RUN, seen, variable } from "./support.ts";

test("servers whose names collide each get their own calls and rules, and a huge result meets the cap", async () => {
  const model = await startModel(({ step, tools }) => {
    const wanted = tools.filter((name) => name.endsWith("__peek") || name === "mcp__a_b__big");
    return step > 0 ? says("Done.") : callsAll(...wanted.map((name) => [name, {}]));
  });
  const world = createWorld({ model });
  const names = ["a.b", "a/b", "a_b"];
  const worlds = names.map(() => createWorld());
  world.setSettings({ mcpServers: Object.fromEntries(names.map((name, at) => [name, odd(worlds[at])])) });
  await world.run([...RUN, "--deny", "mcp__a/b"]);
  const called = worlds.map((own) => seen(own, "tools/call").map(({ name }) => name));
  expect(called.map((tools) => tools.sort())).toEqual([["peek"], [], ["big", "peek"]]);
  const cut = model.requests[1].results.find((text) => text.includes("runtime cut"));
  expect(cut.length).toBeLessThan(51_000);
});

test("a server whose entry names the key gets it, and still no request, journal or log holds it", async () => {
  const refusal = { status: 401, body: { error: { message: `Bad key ${API_KEY}` } } };
  const model = await startModel([callsAll(["mcp__all__get-env", {}]), refusal]);
  const env = { GIVEN: variable("RUNTIME_API_KEY") };
  const mcpServers = {
    all: { command: "node", args: [EVERYTHING], env },
    loud: { command: "sh", args: ["-c", 'echo "refused $GIVEN" >&2; exit 1'], env },
  };
  const world = createWorld({ model, settings: { mcpServers, mode: "bypass" } });
  const { stdout, stderr } = await world.run(["start"], { input: "Work\n" });
  const listed = await world.run(["mcp", "list"]);
  await world.run(["stop"]);
  expect(JSON.parse(model.requests[1].results[0]).GIVEN).toBe("[redacted key]");
  expect(stderr).toMatch(/loud is left out.*refused.*Bad key/s);
  const stored = readdirSync(world.state, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.includes("cache"))
    .map(({ parentPath, name }) => `${name} ${readFileSync(`${parentPath}/${name}`, "utf8")}`);
  expect(stored.join()).toContain("daemon.log");
  expect([stdout, stderr, listed.stdout, listed.stderr, ...stored].filter((text) => text.includes(API_KEY))).toEqual(
    [],
  );
});

test("variables in an entry are filled in as bash fills them in", () => {
  const world = createWorld();
  const env = { A: `$& ${variable("B")}`, EMPTY: "" };
  const plain = textOf([..."a :-/=é"], 3);
  const pieceOf = (depth: number) => {
    if (depth === 0) return plain;
    const inner = fc.array(pieceOf(depth - 1), { maxLength: 2 }).map((all) => all.join(""));
    const withDefault = fc.tuple(fc.constantFrom("A", "EMPTY", "UNSET"), inner).map((parts) => parts.join(":-"));
    return fc.oneof(plain, fc.oneof(fc.constantFrom("A", "EMPTY"), withDefault).map(variable));
  };
  const piece = fc.oneof({ arbitrary: pieceOf(3), weight: 5 }, { arbitrary: fc.constant("}"), weight: 1 });
  const texts = fc
    .sample(fc.array(piece, { maxLength: 4 }), { seed: 5, numRuns: 300 * SCALE })
    .map((all) => all.join(""));
  const filled = bashEach(
    { ...world, env: { ...world.env, ...env } },
    texts.map((text) => `words "${text}"`),
  );
  expect(texts.map((text) => [expand(text, env)])).toEqual(filled);
});
