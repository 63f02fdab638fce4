import { stripVTControlCharacters as unstyled } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Conversation } from "../../src/cli/tui/conversation.ts";
import { fold } from "../../src/cli/tui/layout.ts";
import { visibleWidth } from "../../src/cli/tui/pi-tui.ts";
import { ReplyStream } from "../../src/cli/tui/reply-stream.ts";
import { promptBlock } from "../../src/cli/tui/views/blocks.ts";
import { diffLines } from "../../src/cli/tui/views/diff.ts";
import { markdownLines } from "../../src/cli/tui/views/markdown.ts";
import { workRows } from "../../src/cli/tui/views/work-rows.ts";
import { NO_USAGE } from "../../src/core/usage.ts";
import { diffOf } from "../../src/tools/file-diff.ts";

const RUNS = { seed: 8, numRuns: 100 };
const markdown = fc
  .array(
    fc.constantFrom(
      "# Title",
      "Plain **bold** words that go on for long enough to need a second line in a narrow terminal.",
      "- an item\n\n  with more\n- another",
      "1. one\n\n1. two",
      "```sh\necho a\n\n# no heading\n```",
      "````\n```\n\ninner\n````",
      "| a | b |\n|---|---|\n| 表 | 2 |",
      "> quoted 日本語のテキストは空白なしで続きますが、それでも折り返されます。",
      "[link](http://example.test/\x1b]8;;x) &#27;[2J \x1b[2J \x9b2J \r \u202e",
    ),
    { minLength: 1, maxLength: 6 },
  )
  .map((parts) => parts.join("\n\n"));

function streamed(text: string, chunkChars: number, hasStart = true) {
  const lines: string[] = [];
  const reply = new ReplyStream((block) => lines.push(...block.lines(42, false).map(unstyled)), hasStart);
  for (let at = hasStart ? 0 : 5; at < text.length; at += chunkChars) {
    reply.add({ kind: "text", text: text.slice(at, at + chunkChars) });
  }
  reply.end({ role: "assistant", text, calls: [] });
  return lines.map((line) => line.slice(2)).filter(Boolean);
}

test("a reply reads the same however it is cut into pieces, and whenever the client joined", () => {
  fc.assert(
    fc.property(markdown, fc.integer({ min: 1, max: 40 }), fc.boolean(), (text, chunkChars, hasStart) => {
      expect(streamed(text, chunkChars, hasStart)).toEqual(markdownLines(text, 40).map(unstyled).filter(Boolean));
    }),
    RUNS,
  );
});

test("Markdown fits the width, and holds no control character but our own styles", () => {
  fc.assert(
    fc.property(markdown, fc.integer({ min: 20, max: 100 }), (text, width) => {
      for (const line of markdownLines(text, width)) {
        expect(visibleWidth(line)).toBeLessThanOrEqual(width);
        expect(line.replace(/\p{Cc}\[[\d;]*m/gu, "")).not.toMatch(/\p{Cc}|\u202e/u);
      }
    }),
    RUNS,
  );
});

test("folding a command keeps every character", () => {
  const line = fc.string({ unit: fc.constantFrom("a", " ", "界", "é", "👍", "\u2028"), maxLength: 1200, size: "max" });
  fc.assert(
    fc.property(line, fc.integer({ min: 2, max: 80 }), (text, width) => {
      const rows = fold(text, width);
      expect(rows.join("")).toBe(text);
      expect(Math.max(...rows.map(visibleWidth))).toBeLessThanOrEqual(width);
    }),
    { ...RUNS, numRuns: 40 },
  );
});

test("an endless line is broken before it is wrapped, and a long prompt is shortened", () => {
  const text = "word字".repeat(20_000);
  expect(markdownLines(text, 80).join("")).toBe(text);
  const lines = promptBlock(text).lines(80, false).map(unstyled);
  expect(lines.slice(12)).toEqual(["  … 100k characters in all (ctrl+o shows all)"]);
});

test("a diff is numbered, and says where it was cut", () => {
  const diff = (before: string, after: string, maxChars = 1000) =>
    diffLines(diffOf("f", Buffer.from(before), Buffer.from(after), maxChars), 60).map(unstyled);
  expect(diff("a\n-- b\nc\n", "a\n++ b\nc\n")).toEqual(["   1   a", "   2 - -- b", "   2 + ++ b", "   3   c"]);
  expect(diff("", "line\n".repeat(500), 200).join("\n")).toMatch(/runtime cut \d+ characters/);
});

test("after a thousand turns, the client holds and redraws no more than after one", () => {
  const conversation = new Conversation("s-1", "/p", () => {});
  const take = (agent: string, event: object) =>
    conversation.take({ agent, at: 0, usage: NO_USAGE, ...event } as never);
  const sizes = Array.from({ length: 1000 }, (_, turn) => {
    const child = `s-1.${turn + 1}`;
    take("s-1", { type: "turn.started", text: "Go" });
    take("s-1", { type: "model.replied", message: { text: "Hi", calls: [{ id: "c", name: "Task", input: {} }] } });
    take(child, { type: "agent.started", label: "Child", callId: "c" });
    take(child, { type: "turn.started", text: "Go" });
    const rows = workRows(conversation.work, "/p", 80, 24, false).length;
    take("s-1", { type: "tool.ended", callId: "c", tool: "Task", result: { text: "" }, durationMs: 0 });
    return `${rows} rows, ${conversation.work.agents.size} agent`;
  });
  expect(new Set(sizes)).toEqual(new Set(["4 rows, 1 agent"]));
});
