import { expect, test } from "vitest";
import { formFor } from "../../src/cli/tui/forms.ts";
import { diffOf } from "../../src/tools/file-diff.ts";

test("a question says that all of a diff is shown only when it is", () => {
  const titleAt = (maxChars: number) => {
    const preview = diffOf("f", undefined, Buffer.from("[runtime cut 1 bytes here]\n".repeat(500)), maxChars);
    return formFor({ tool: "Write", summary: "Write(f)", rules: [], preview }).title;
  };
  expect(titleAt(100_000)).toContain("503 lines, all shown");
  expect(titleAt(5_000)).toContain("part is cut");
});
