import fc from "fast-check";
import { expect, test } from "vitest";
import { expand } from "../../src/mcp/definition.ts";
import { offeredNames, prefixesOf } from "../../src/mcp/names.ts";

const piece = fc.constantFrom("a", "b", "_", "__", ".", "/", "-", "中", "x".repeat(30));
const names = fc.uniqueArray(fc.string({ unit: piece, minLength: 1, maxLength: 4 }), { maxLength: 12 });

test("offered names are valid and unique, whatever the order in which they come", () => {
  const offered = (servers: string[], tools: string[]) =>
    new Map([...prefixesOf(servers)].map(([server, prefix]) => [server, offeredNames(prefix, tools)]));
  fc.assert(
    fc.property(names, names, (servers, tools) => {
      const all = [...offered(servers, tools).values()].flatMap((map) => [...map.values()]);
      expect(all.filter((name) => !/^mcp__[\w-]{1,59}$/.test(name))).toEqual([]);
      expect(new Set(all).size).toBe(servers.length * tools.length);
      expect(offered(servers.toReversed(), tools.toReversed())).toEqual(offered(servers, tools));
    }),
    { seed: 7, numRuns: 300 },
  );
});

test.each([
  ["#{A}/#{A}", "$&/$&"],
  ["#{B:-http://x:1}", "http://x:1"],
  ["#{EMPTY:-d}|#{EMPTY}|#{B:-}", "d||"],
  ["#{A:-#{B}}|#{B:-#{A}}", "$&|$&"],
  ["$A #{toString:-own}", "$A own"],
])("%s expands to %s, with # for $", (text, expected) => {
  expect(expand(text.replaceAll("#", "$"), { A: "$&", EMPTY: "" })).toBe(expected);
});

test.each([
  ["#{B:-#{C}}", "C is not set"],
  ["#{B:-#{C:-x}", "B has no closing brace"],
])("%s is refused, with # for $", (text, cause) => {
  expect(() => expand(text.replaceAll("#", "$"), {})).toThrow(cause);
});
