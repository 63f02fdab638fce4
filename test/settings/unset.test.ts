import fc from "fast-check";
import { findNodeAtLocation, parse, parseTree } from "jsonc-parser";
import { expect, test } from "vitest";
import { withoutNode } from "../../src/settings/json-edits.ts";
import { unsetUserSetting } from "../../src/settings/set-setting.ts";
import { createWorld } from "../support/world.ts";

test.each([
  ['{\n  "model": "m", // mine\n  // why\n  "mode": "ask"\n}\n', "mode", '{\n  "model": "m" // mine\n  // why\n}\n'],
  ['{\r\n\t"model": "m",\r\n\t"mode": "ask",\r\n}', "model", '{\r\n\t"mode": "ask",\r\n}'],
  ['{\n  "mode": "ask",\n  "model": "m" // old\n}', "model", '{\n  "mode": "ask"\n   // old\n}'],
  ['{ "model": "m", "mode": "ask" }', "mode", '{ "model": "m" }'],
  ['{ "limits": { "maxSteps": 5 }, "mode": "ask" }', "limits.maxSteps", '{ "mode": "ask" }'],
  ['{ "limits": { /* few */ "maxSteps": 5} }', "limits.maxSteps", '{ "limits": { /* few */ } }'],
  ['{"prices": {"gpt-4.1": {"input": 1, "output": 2}}}', "prices.gpt-4.1", "{}"],
  ['{"maxSteps": 5, "mode": "fast"}', "maxSteps", '{"mode": "fast"}'],
])("unsetting in %j the key %s leaves the rest as it was", async (before, key, after) => {
  const world = createWorld();
  const file = world.write(`${world.state}/settings.json`, before);
  expect(await unsetUserSetting(world.state, key)).toBe(true);
  expect(world.read(file)).toBe(after);
});

test.each([
  ['{"model": "m" "mode": "ask"}', ["model"], /settings.json:1:15/],
  ['{"model": "m"}', ["modle"], /no setting "modle"/],
  ['{"model": "m"}', ["model", "m"], /not a list/],
  ['{"prices": {"m": {"input": 1, "output": 2}}}', ["prices.m.input"], /is required/],
])("unsetting changes nothing in %s given %j", async (before, [key, item], expected) => {
  const world = createWorld();
  const file = world.write(`${world.state}/settings.json`, before);
  await expect(unsetUserSetting(world.state, key, item)).rejects.toThrow(expected);
  expect(world.read(file)).toBe(before);
});

test("in any layout, a removal keeps the other keys and every comment", () => {
  const gap = fc.constantFrom("", " ", "\n  ", "\r\n", " // a, note \n", "/* a, note */");
  const members = fc.array(fc.tuple(gap, gap), { minLength: 1, maxLength: 4 });
  const property = fc.property(members, gap, fc.boolean(), fc.nat(), (gaps, last, hasLastComma, pick) => {
    const inner = gaps.map(([before, after], at) => `${before}"k${at}": ${at}${after}`).join(",");
    const text = `{${inner}${hasLastComma ? "," : ""}${last}}`;
    const key = `k${pick % gaps.length}`;
    const after = withoutNode(text, findNodeAtLocation(parseTree(text), [key]));
    const errors = [];
    expect(parse(after, errors, { allowTrailingComma: hasLastComma })).toEqual({ ...parse(text), [key]: undefined });
    expect([errors, after.match(/a, note/g)]).toEqual([[], text.match(/a, note/g)]);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("config unset removes one rule, and names another layer that sets the key", async () => {
  const world = createWorld({ settings: { model: "m", permissions: { deny: ["Bash(a)", "Bash(b)"] } } });
  const unset = (...args: string[]) => world.run(["config", "unset", ...args], { env: { RUNTIME_MODEL: "other" } });
  expect(await unset("permissions.deny", "Bash(a)")).toMatchObject({ status: 0, stderr: "" });
  expect((await unset("model")).stderr).toBe("Here, RUNTIME_MODEL also sets model.\n");
  expect(await unset("mode")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("mode is not in"),
    stderr: "",
  });
  expect(world.read(`${world.state}/settings.json`)).toBe('{"permissions":{"deny":["Bash(b)"]}}');
});
