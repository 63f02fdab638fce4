// Not "node:fs/promises", which would add 4 ms to every start.
import { promises as fs } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { destinationOf, entryAt } from "../core/paths.ts";
import { plural } from "../core/text.ts";
import { Path, shownPath } from "./caller-paths.ts";
import { filePattern, locate } from "./file-pattern.ts";
import { ripgrep } from "./ripgrep.ts";
import { type Caller, defineTool, textBudget } from "./tool.ts";

const MAX_FILES = 1000;
const MAX_CHARS = 30_000;

/** Ripgrep lists no folders, and without them `*` makes a project look as if it had none. */
async function foldersIn(folder: string, caller: Caller): Promise<string[]> {
  const places = [folder, destinationOf(folder)];
  return (await fs.readdir(folder, { withFileTypes: true }).catch(() => []))
    .filter((entry) => entry.isDirectory() && entry.name !== ".git")
    .filter(({ name }) => !places.some((place) => caller.policy.hides(`${join(place, name)}/`)))
    .map(({ name }) => `${shownPath(join(folder, name), caller)}/`);
}

export const glob = defineTool({
  name: "Glob",
  description:
    "List files by a pattern such as src/**/*.{ts,tsx}; a lone * adds folders. Finds hidden files; skips those that git ignores.",
  input: z.strictObject({ pattern: Path, path: Path.optional().describe("Folder to search") }),
  access: ({ pattern, path = "." }, caller) => ({ kind: "search", path: locate(pattern, path, caller).folder }),
  async run({ pattern, path = "." }, context) {
    const { folder, rest } = locate(pattern, path, context.caller);
    if (!entryAt(folder) || entryAt(folder)?.isFile()) return { text: `No files match: there is no folder ${folder}.` };
    const names: string[] = [];
    let room = textBudget(context, MAX_CHARS);
    let isCut = false;
    function onRecord(name: string): boolean {
      room -= name.length + 1;
      isCut = room < 0 || names.length === MAX_FILES;
      if (!isCut) names.push(name);
      return !isCut;
    }
    if (rest === "*") (await foldersIn(folder, context.caller)).every(onRecord);
    const notes = await ripgrep(
      { path: folder, args: ["--files"], pattern: filePattern(rest), terminator: "\0", onRecord },
      context,
    );
    if (isCut) notes.push(`[More files match than these ${names.length}. Narrow the pattern or the path.]`);
    else if (names.length === 0) {
      notes.unshift(pattern.includes("**") ? "No files match." : "No files match. Only ** looks inside folders.");
    }
    return { text: [...names.sort(), ...notes].join("\n"), display: { summary: plural(names.length, "file") } };
  },
});
