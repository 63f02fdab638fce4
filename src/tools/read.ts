import * as z from "zod";
import { destinationOf } from "../core/paths.ts";
import { plural } from "../core/text.ts";
import { absolutePath, Path, shownPath } from "./caller-paths.ts";
import { chunksOf, MAX_CHANGE_BYTES, missingFile, requireText, startHash, statOfFile } from "./file-content.ts";
import { IMAGE_NAME, readImage } from "./image-file.ts";
import { LineWindow } from "./line-window.ts";
import { refusal } from "./refusal.ts";
import { defineTool, textBudget } from "./tool.ts";

const DEFAULT_LINES = 2000;
const MAX_CHARS = 80_000;
const MAX_LINE_BYTES = 4000;

function notesOn(window: LineWindow, firstLine: number, isCounted: boolean): string[] {
  const lastLine = firstLine + window.shown.length - 1;
  const total = isCounted ? ` of ${window.lineCount}` : "";
  return [
    window.lineCount === 0 && "[The file is empty.]",
    window.isFull && `[Lines ${firstLine}-${lastLine}${total}. For more, use offset ${lastLine + 1}.]`,
    window.hasCutLine && "[For more of a cut line, read it alone (limit 1), or use Bash with cut -b.]",
    window.hasInvalidBytes && "[The file is not UTF-8: \ufffd stands for bytes that cannot be shown.]",
  ].filter((note) => note !== false);
}

export const read = defineTool({
  name: "Read",
  description:
    "Read a text file as numbered lines, or view an image. Read code before you change it, and ask for several " +
    "files in one reply. Relative paths start at the shell's folder, in every tool.",
  input: z.strictObject({
    file_path: Path,
    offset: z.int().min(0).optional().describe("First line, from 1"),
    limit: z.int().min(1).optional().describe(`Lines; default ${DEFAULT_LINES}`),
  }),
  access: ({ file_path }, caller) => ({ kind: "read", path: absolutePath(file_path, caller) }),
  async run({ file_path, offset, limit = DEFAULT_LINES }, context) {
    const { caller, signal } = context;
    const given = absolutePath(file_path, caller);
    const [path, name] = [destinationOf(given), shownPath(given, caller)];
    const stats = statOfFile(path);
    if (!stats) throw missingFile(given, caller);
    if (IMAGE_NAME.test(name)) {
      if (caller.acceptsImages) return readImage(path, name, stats);
      throw refusal(`${name} is named as an image, and this model takes none.`, "Inspect it with Bash.");
    }

    const firstLine = offset || 1;
    const maxChars = textBudget(context, MAX_CHARS);
    const maxLineBytes = limit === 1 ? maxChars : Math.min(maxChars, MAX_LINE_BYTES);
    const window = new LineWindow({ firstLine, maxLines: limit, maxChars, maxLineBytes });
    // A file too big to change needs no hash, so reading stops where the window does.
    const hash = stats.size <= MAX_CHANGE_BYTES ? startHash() : undefined;
    let isFirst = true;
    for await (const chunk of chunksOf(path, stats, signal)) {
      if (isFirst) requireText(name, chunk);
      isFirst = false;
      window.add(chunk);
      hash?.update(chunk);
      if (window.isFull && !hash) break;
    }
    window.finish();
    if (window.shown.length === 0 && firstLine > 1) {
      throw refusal(`${name} has only ${plural(window.lineCount, "line")}.`, "Use a smaller offset.");
    }
    return {
      text: [...window.shown, ...notesOn(window, firstLine, hash !== undefined)].join("\n"),
      display: { summary: plural(window.shown.length, "line") },
      effects: hash && { seen: { path, hash: hash.digest("hex") } },
    };
  },
});
