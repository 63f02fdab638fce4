import fc from "fast-check";
import { expect, test } from "vitest";
import { crewOf, isAgentId, isWithin, parentOf } from "../src/core/ids.ts";
import { clipMiddle, oneLine, printable } from "../src/core/text.ts";
import { maskKeys } from "../src/orchestrator/mask-keys.ts";
import { SCALE, textOf } from "./support/oracles.ts";

const SEEDED = { seed: 5, numRuns: 500 * SCALE };

test("wherever a cap falls, what is left is whole characters", () => {
  const property = fc.property(textOf(["a", "😀", "   ", "\n"], 30), fc.integer({ min: 2, max: 12 }), (text, cap) => {
    const [line, clipped] = [oneLine(text, cap), clipMiddle(text, cap)];
    expect([line.isWellFormed(), line.length <= cap, line.includes("\n")]).toEqual([true, true, false]);
    expect([clipped.isWellFormed(), clipped.replace(/\n\[runtime cut.*\n/, "").length <= cap]).toEqual([true, true]);
  });
  fc.assert(property, SEEDED);
});

test("printable text has no control character, and says which each was", () => {
  const property = fc.property(textOf([..."a字\n\t\r\0\x07\b\x1b\x7f\x9b\u202e\u2066"], 12), (text) => {
    const shown = printable(text);
    expect(shown).toMatch(/^[\w字\n\t\\]*$/);
    expect(JSON.parse(`"${shown.replaceAll("\n", "\\n").replaceAll("\t", "\\t")}"`)).toBe(
      text.replaceAll("\r\n", "\n"),
    );
  });
  fc.assert(property, SEEDED);
});

test("a key of any characters is masked in a record, and the rest of the record stays", () => {
  const key = textOf([...'k"\\$&/'], 4).map((tail) => `sk-12345${tail}z`);
  const property = fc.property(key, fc.array(textOf([...'a"\\\n'], 3)), (secret, parts) => {
    const { record, json } = maskKeys({ type: "note.added", text: parts.join(secret) }, [secret]);
    expect([record.text, JSON.parse(json)]).toEqual([parts.join("[redacted key]"), record]);
  });
  fc.assert(property, SEEDED);
});

test("an id names its place in the tree, also where one number starts another", () => {
  const place = fc.array(fc.constantFrom(1, 10, 11), { maxLength: 3 });
  const idOf = (numbers: number[]) => ["s-1f", ...numbers].join(".");
  const property = fc.property(place, place, (own, other) => {
    const id = idOf(own);
    const parent = own.length > 0 ? idOf(own.slice(0, -1)) : undefined;
    expect([isAgentId(id), isAgentId(`${id}/..`), crewOf(id), parentOf(id)]).toEqual([true, false, "s-1f", parent]);
    expect(isWithin(id, idOf(other))).toBe(other.every((number, at) => own[at] === number));
  });
  fc.assert(property, SEEDED);
});
