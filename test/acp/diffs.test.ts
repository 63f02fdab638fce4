import fc from "fast-check";
import { expect, test } from "vitest";
import { diffContent } from "../../src/acp/tool-content.ts";
import { diffOf } from "../../src/tools/file-diff.ts";

const shown = (before: string, after: string, maxChars = 100_000) =>
  diffContent(diffOf("a", Buffer.from(before), Buffer.from(after), maxChars), "/a").content;

test("a small file's diff holds its old and new text, whatever its lines look like", () => {
  const line = fc.constantFrom("a", "", "-- x", "++ x", "@@ -1 +1 @@", "\\ b", "c\r", "é");
  const text = fc
    .tuple(fc.array(line, { minLength: 1, maxLength: 3 }), fc.constantFrom("", "\n"))
    .map(([lines, end]) => lines.join("\n") + end);
  fc.assert(
    fc.property(text, text, (oldText, newText) => {
      fc.pre(oldText !== newText && oldText !== "");
      expect(shown(oldText, newText)).toEqual([{ type: "diff", path: "/a", oldText, newText }]);
    }),
    { seed: 7, numRuns: 500 },
  );
});

test("a diff that was cut is shown as text, and says so", () => {
  expect(shown("a\n", "line\n".repeat(200), 300)).toMatchObject([
    { type: "content", content: { text: expect.stringMatching(/^```diff.*runtime cut/s) } },
  ]);
});
