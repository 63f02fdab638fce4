import { statSync } from "node:fs";
import * as z from "zod";
import { plural } from "../core/text.ts";
import { Path } from "./caller-paths.ts";
import { filePattern, locate } from "./file-pattern.ts";
import { refusal } from "./refusal.ts";
import { ripgrep } from "./ripgrep.ts";
import { defineTool, textBudget } from "./tool.ts";

const DEFAULT_LINES = 200;
const MAX_LINES = 2000;
const MAX_CHARS = 30_000;
const MAX_COLUMNS = 500;
const MAX_MULTILINE_MIB = 16;
const CUT_LINE = /\[\.\.\. (omitted end of long line|\d+ more match(es)?)\]$/;

/** As in .gitignore, a glob with no slash is a name at any depth. */
const atAnyDepth = (glob: string): string => (glob.includes("/") ? glob : glob.replace(/^!?/, "$&**/"));

/** A line of ripgrep's starts with its number, then ":" for a match or "-" for context. */
const contentLine = (name: string, rest: string): string =>
  name + (/^\d+-/.test(rest) ? "-" : ":") + rest.replace(/\r$/, "");

/** Across lines, ripgrep holds a whole file in memory. One thread holds one, and streams a match of any length. */
const MULTILINE_ARGS = ["--multiline", "--multiline-dotall", `--max-filesize=${MAX_MULTILINE_MIB}M`, "--threads=1"];
const MULTILINE_LIMIT = `With multiline, files over ${MAX_MULTILINE_MIB} MiB are not searched.`;

/** Read shows every line ending as LF, so outside a character class that matches CRLF too. */
const forAnyEnding = (regex: string): string =>
  regex.replace(/\[(?:\\.|[^\\\]])*\]?|\\.|\n/gs, (part) => (part === "\\n" || part === "\n" ? "(?:\\r?\\n)" : part));

const MODES = {
  content: {
    // Ripgrep holds all of a file's output in memory, so that is capped at the source.
    args: (limit: number, before: number, after: number) => [
      "--line-number",
      `--max-count=${limit + 1}`,
      `--before-context=${before}`,
      `--after-context=${after}`,
      "--no-context-separator",
      `--max-columns=${MAX_COLUMNS}`,
      "--max-columns-preview",
    ],
    line: contentLine,
  },
  files_with_matches: { args: () => ["--files-with-matches"], line: (name: string) => name },
  count: { args: () => ["--count"], line: (name: string, rest: string) => `${name}:${rest.trim()}` },
};

const Around = z.int().min(0).max(100).optional();
const ShownInput = z.strictObject({
  pattern: z.string(),
  path: Path.optional().describe("File or folder"),
  glob: Path.optional().describe("Only these files, such as *.ts"),
  output_mode: z.enum(["content", "files_with_matches", "count"]).optional().describe("Default content"),
  "-i": z.boolean().optional().describe("Ignore case"),
  context: Around.describe("Lines around each match"),
  head_limit: z.int().min(0).optional().describe(`Most lines to return; default ${DEFAULT_LINES}`),
});

export const grep = defineTool({
  name: "Grep",
  description:
    "Search file contents with a ripgrep regex, a line at a time; escape literal ( [ {. Finds hidden files; skips " +
    "those that git ignores. Use it to find every caller before you change a name or a signature.",
  shownInput: ShownInput,
  // Models know these from other harnesses, and send them unprompted.
  input: ShownInput.extend({
    "-A": Around,
    "-B": Around,
    "-C": Around,
    "-n": z.boolean().optional(),
    type: Path.optional(),
    multiline: z.boolean().optional(),
  }),
  access: ({ path = ".", glob = "" }, caller) => ({ kind: "search", path: locate(glob, path, caller).folder }),
  async run(input, context) {
    const { path = ".", glob = "", output_mode = "content", head_limit = DEFAULT_LINES, multiline } = input;
    const { folder, rest: fileGlob } = locate(glob && atAnyDepth(glob), path, context.caller);
    // Ripgrep's own limit does not cover a file that is named.
    if (multiline && (statSync(folder, { throwIfNoEntry: false })?.size ?? 0) > MAX_MULTILINE_MIB * 2 ** 20) {
      throw refusal(MULTILINE_LIMIT, "Search a line at a time, with context.");
    }
    const mode = MODES[output_mode];
    const limit = Math.min(head_limit || MAX_LINES, MAX_LINES);
    const around = input.context ?? input["-C"] ?? 0;
    const pattern = glob ? filePattern(fileGlob) : undefined;
    const found: { name: string; line: string }[] = [];
    let room = textBudget(context, MAX_CHARS);
    let isCut = false;
    const notes = await ripgrep(
      {
        path: folder,
        args: [
          ...mode.args(limit, input["-B"] ?? around, input["-A"] ?? around),
          ...(input.type ? [`--type=${input.type}`] : []),
          ...(multiline ? MULTILINE_ARGS : []),
          "--with-filename",
          "--no-mmap",
          "--crlf",
          input["-i"] ? "--ignore-case" : "--case-sensitive",
          `--regexp=${multiline ? forAnyEnding(input.pattern) : input.pattern}`,
        ],
        // A pattern narrows the walk with a file type of its own, and two types would add up.
        pattern: pattern && input.type ? { ...pattern, ripgrepArgs: [] } : pattern,
        terminator: output_mode === "files_with_matches" ? "\0" : "\n",
        onRecord(name, rest) {
          const line = mode.line(name, rest);
          room -= line.length + 1;
          isCut = room < 0 || found.length === limit;
          if (!isCut) found.push({ name, line });
          return !isCut;
        },
      },
      context,
    );
    // Files arrive in whatever order ripgrep's threads finish them.
    const lines = found.sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name)).map(({ line }) => line);
    if (lines.some((line) => CUT_LINE.test(line)))
      notes.push("[Long lines were cut. Read shows more of one, with limit 1.]");
    if (isCut) {
      const remedy = room < 0 || limit === MAX_LINES ? "" : ", or raise head_limit";
      notes.push(`[Cut at ${plural(lines.length, "line")}; there is more. Narrow the search${remedy}.]`);
    } else if (lines.length === 0) notes.unshift("No matches.");
    if (multiline) notes.push(`[${MULTILINE_LIMIT}]`);
    const summary = plural(lines.length, output_mode === "content" ? "line" : "file");
    return { text: [...lines, ...notes].join("\n"), display: { summary } };
  },
});
