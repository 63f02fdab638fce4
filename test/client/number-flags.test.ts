import { InvalidArgumentError } from "commander";
import fc from "fast-check";
import { expect, test } from "vitest";
import { days, dollars, portNumber, wholeNumber } from "../../src/cli/shared-flags.ts";
import { SCALE, textOf } from "../support/oracles.ts";

const SEEDED = { seed: 9, numRuns: 2000 * SCALE };
const typed = textOf([..."0159.,-+ $dex_٣", "0x", "0b", "99999999", "Infinity"], 4);
const inDigits = (number: number) => number.toLocaleString("en", { useGrouping: false, maximumFractionDigits: 20 });

test.each([
  ["a count", wholeNumber, fc.integer({ min: 1, max: Number.MAX_SAFE_INTEGER }), "", ""],
  ["a port", portNumber, fc.nat(65_535), "", ""],
  ["days", days, fc.nat(), "", "d"],
  ["dollars", dollars, fc.integer({ min: 1 }).map((cents) => cents / 100), "$", ""],
])("%s is read as the decimal number that was typed, or refused", (_, parse, numbers, before, after) => {
  fc.assert(
    fc.property(numbers, (number) => {
      expect([parse(inDigits(number)), parse(before + inDigits(number) + after)]).toEqual([number, number]);
    }),
    { ...SEEDED, numRuns: 100 },
  );
  /** Without the unit, and the zeros that say nothing. */
  const bare = (text: string) => {
    const [whole, ...fraction] = text.replace(before, "").replace(after, "").split(".");
    return [whole.replace(/^0+/, ""), fraction.join(".").replace(/0+$/, "")];
  };
  fc.assert(
    fc.property(typed, (text) => {
      let number: number;
      try {
        number = parse(text);
      } catch (error) {
        return void expect(error).toBeInstanceOf(InvalidArgumentError);
      }
      // A fraction past the fifteenth digit may be rounded.
      if (text.includes(".") && text.length > 15) return;
      expect(bare(inDigits(number))).toEqual(bare(text));
    }),
    SEEDED,
  );
});
