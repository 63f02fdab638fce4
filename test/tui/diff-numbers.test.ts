import { stripVTControlCharacters as unstyled } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { diffLines } from "../../src/cli/tui/views/diff.ts";
import { diffOf } from "../../src/tools/file-diff.ts";

test("each line of a diff is shown with its number in the file that it comes from", () => {
  const lines = fc.array(fc.constantFrom("a", "b", "-- a", "++ b", "@@ -1,1 +1,1 @@", "\\ a"), { maxLength: 12 });
  const property = fc.property(lines, lines, lines, lines, (head, old, fresh, tail) => {
    fc.pre(old.join() !== fresh.join());
    const [before, after] = [old, fresh].map((middle) => [...head, ...middle, ...tail, "end"]);
    const diff = diffOf("f", Buffer.from(before.join("\n")), Buffer.from(after.join("\n")), 10_000);
    const rows = diffLines(diff, 80).flatMap((row) => [...unstyled(row).matchAll(/^ +(\d+) ([-+ ]) (.*)/g)]);
    expect(rows.some(([, , mark]) => mark !== " ")).toBe(true);
    for (const [, number, mark, text] of rows) expect((mark === "-" ? before : after)[Number(number) - 1]).toBe(text);
  });
  fc.assert(property, { seed: 5, numRuns: 200 });
});
