import { resolve } from "node:path";
import * as z from "zod";
import { plural } from "../core/text.ts";
import { entryAt } from "../permissions/paths.ts";
import { absolutePath, Path } from "./caller-paths.ts";
import { filePattern, splitPattern } from "./file-pattern.ts";
import { ripgrep } from "./ripgrep.ts";
import { type Caller, defineTool, textBudget } from "./tool.ts";

const MAX_FILES = 1000;
const MAX_CHARS = 30_000;

const Input = z.strictObject({ pattern: Path, path: Path.optional().describe("Folder to search") });

/** A pattern may be absolute or climb with `..`, so the folder that the gate judges comes from both arguments. */
const folderOf = ({ pattern, path = "." }: z.infer<typeof Input>, caller: Caller): string =>
  pattern.startsWith("~/")
    ? absolutePath(splitPattern(pattern).folder, caller)
    : resolve(absolutePath(path, caller), splitPattern(pattern).folder);

export const glob = defineTool({
  name: "Glob",
  description: "List files by a pattern such as src/**/*.{ts,tsx}. Finds hidden files; skips those that git ignores.",
  input: Input,
  access: (input, caller) => ({ kind: "search", path: folderOf(input, caller) }),
  async run(input, context) {
    const path = folderOf(input, context.caller);
    if (!entryAt(path) || entryAt(path)?.isFile()) return { text: `No files match: there is no folder ${path}.` };
    const names: string[] = [];
    let room = textBudget(context, MAX_CHARS);
    let isCut = false;
    const notes = await ripgrep(
      {
        path,
        args: ["--files"],
        pattern: filePattern(splitPattern(input.pattern).rest),
        terminator: "\0",
        onRecord(name) {
          room -= name.length + 1;
          isCut = room < 0 || names.length === MAX_FILES;
          if (!isCut) names.push(name);
          return !isCut;
        },
      },
      context,
    );
    if (isCut) notes.push(`[More files match than these ${names.length}. Narrow the pattern or the path.]`);
    else if (names.length === 0) {
      notes.unshift(
        input.pattern.includes("**") ? "No files match." : "No files match. Use **/ to look in subfolders.",
      );
    }
    return { text: [...names.sort(), ...notes].join("\n"), display: { summary: plural(names.length, "file") } };
  },
});
