// What an editor shows inside a tool call.
import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { parsePatch } from "diff";
import { clipMiddle, printable } from "../core/text.ts";

const MAX_SHOWN_CHARS = 20_000;

export const markdown = (text: string): ToolCallContent => ({ type: "content", content: { type: "text", text } });

/** Editors render text as Markdown, and a command or its output must stay text: no line of it can end this fence. */
export function fenced(text: string, language = ""): ToolCallContent {
  let fence = "```";
  for (const [run] of text.matchAll(/`{3,}/g)) if (run.length >= fence.length) fence = `${run}\``;
  return markdown(`${fence}${language}\n${printable(text).trimEnd()}\n${fence}`);
}

export const output = (text: string): ToolCallContent => fenced(clipMiddle(text, MAX_SHOWN_CHARS));

/** A unified diff as the old and new text of each hunk, with the line at which the first one starts. */
export function diffContent(diff: string, path: string): { content: ToolCallContent[]; line?: number } {
  const hunks = hunksOf(diff);
  if (hunks.length === 0) return { content: [fenced(diff, "diff")] };
  const isNew = diff.startsWith("--- /dev/null\n");
  const content = hunks.map(
    ({ lines }): ToolCallContent => ({
      type: "diff",
      path,
      oldText: isNew ? null : side(lines, "-"),
      newText: side(lines, "+"),
    }),
  );
  return { content, line: hunks[0]?.newStart };
}

function hunksOf(diff: string): { lines: string[]; newStart: number }[] {
  try {
    return parsePatch(diff)[0]?.hunks ?? [];
  } catch {
    // It was too long and has been cut, so its counts no longer add up.
    return [];
  }
}

/** A line that starts with a backslash says that the one before it has no line end. */
const side = (lines: readonly string[], mark: string): string =>
  lines
    .map((line, at) => {
      if (line[0] !== " " && line[0] !== mark) return "";
      return line.slice(1) + (lines[at + 1]?.startsWith("\\") ? "" : "\n");
    })
    .join("");
