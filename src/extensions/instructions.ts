// AGENTS.md, CLAUDE.md and rule files, with the files that they import.

import { statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { entryAt, isInside } from "../core/paths.ts";
import { fenceAfter } from "../core/text.ts";
import type { LoadedSettings } from "../settings/load.ts";
import { attempt, type Fence, leftOut, MAX_FILE_BYTES, markdownBelow, type Report, readText } from "./files.ts";
import { FrontMatter } from "./front-matter.ts";
import { checkoutCopy, fenceAround, foldersDownTo, ownCopy, pathIn, type Sight } from "./places.ts";

const PROJECT_FILES = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
const RULES = ".claude/rules";
const MAX_IMPORT_HOPS = 4;
const MAX_IMPORTS = 200;

export interface Instructions {
  /** For the model; empty when there are none. */
  text: string;
  /** The content of each file, so that none is given twice. */
  contents: string[];
  notices: string[];
}

/** The `@path` words of a Markdown text, outside code. */
export function importsIn(text: string): string[] {
  const paths = new Set<string>();
  let fence: string | undefined;
  for (const line of text.split("\n")) {
    fence = fenceAfter(line, fence);
    if (fence || !line.includes("@")) continue;
    for (const [, word = ""] of line.replace(/`[^`]*`/g, "`").matchAll(/(?:^|[\s(])@((?:\\ |[^\s\0`]){1,400})/g)) {
      paths.add(word.replaceAll("\\ ", " ").replace(/[.,;:!?)]{1,4}$/, ""));
    }
  }
  return [...paths].filter(Boolean);
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** A rule for some files only is named, not given: most turns touch none of them. */
function ruleOf(text: string, name: string): string {
  const file = new FrontMatter(text);
  const paths = file.text("paths");
  return paths ? `Read ${name} before you work on files that match:\n${paths}` : file.body;
}

class Collection {
  readonly notices: string[] = [];
  private readonly sections: string[] = [];
  private readonly contents: Set<string>;
  private readonly visited = new Set<string>();
  private bytes = 0;

  constructor(
    private readonly loaded: LoadedSettings,
    private readonly nameOf: (path: string) => string,
    known: readonly string[] = [],
  ) {
    this.contents = new Set(known);
  }

  private readonly report: Report = (path, reason) => this.notices.push(leftOut(this.nameOf(path), reason));

  add(path: string, fence?: Fence, hops = 0, select = (text: string): string => text): void {
    if (this.visited.has(path)) return;
    this.visited.add(path);
    const text = attempt(path, this.report, () => select(readText(path, fence).trim()));
    if (!text || this.contents.has(text)) return;
    if (this.bytes + Buffer.byteLength(text) > MAX_FILE_BYTES) {
      this.report(path, `with it, the instructions would pass ${MAX_FILE_BYTES >> 10} KiB`);
      return;
    }
    this.bytes += Buffer.byteLength(text);
    this.contents.add(text);
    this.sections.push(`<instructions file=${JSON.stringify(this.nameOf(path))}>\n${text}\n</instructions>`);
    const words = importsIn(text);
    if (words.length > MAX_IMPORTS) {
      const rest = `All from @${words[MAX_IMPORTS]} on`;
      this.notices.push(leftOut(rest, `only the first ${MAX_IMPORTS} imports of ${this.nameOf(path)} are followed`));
    }
    // Most such words name a person or a package, so one that names no file is no fault.
    const imports = words.slice(0, MAX_IMPORTS).map((word) => pathIn(dirname(path), word, this.loaded));
    for (const imported of imports.filter((each) => !this.visited.has(each) && isFile(each))) {
      if (hops < MAX_IMPORT_HOPS) this.add(imported, fence, hops + 1);
      else this.report(imported, `it is more than ${MAX_IMPORT_HOPS} imports deep`);
    }
  }

  addRules(folder: string, fence: Fence): void {
    for (const path of markdownBelow(folder, fence, this.report))
      this.add(path, fence, 0, (text) => ruleOf(text, this.nameOf(path)));
  }

  under(heading: string): Instructions {
    const text = this.sections.length > 0 ? [heading, ...this.sections].join("\n\n") : "";
    return { text, contents: [...this.contents], notices: this.notices };
  }
}

/** The same for every task, so they go in the system prompt. */
export function userInstructions(loaded: LoadedSettings): Instructions {
  const { HOME } = loaded.context.env;
  const paths = [
    join(loaded.home, "AGENTS.md"),
    join(loaded.home, "CLAUDE.md"),
    HOME && join(HOME, ".claude/CLAUDE.md"),
  ];
  const collection = new Collection(loaded, (path) => path);
  for (const path of paths) if (path && entryAt(path)) collection.add(path);
  return collection.under("The user's standing instructions follow. Keep to them.");
}

/** Those for an agent that works in `root`, less what the user's own already say. */
export function projectInstructions(
  root: string,
  loaded: LoadedSettings,
  sight: Sight,
  user: Instructions,
): Instructions {
  const folders = foldersDownTo(root, loaded.context.project);
  const nameOf = (path: string): string => {
    const own = ownCopy(path, sight);
    return isInside(folders[0] ?? root, own) ? relative(root, own) : own;
  };
  const collection = new Collection(loaded, nameOf, user.contents);
  for (const folder of folders) {
    // A worktree lacks the files that git ignores, such as CLAUDE.local.md.
    const copies = [...new Set([folder, checkoutCopy(folder, sight)])];
    for (const name of [...PROJECT_FILES, RULES]) {
      const holder = copies.find((copy) => entryAt(join(copy, name)));
      if (!holder) continue;
      const [path, fence] = [join(holder, name), fenceAround(holder, loaded, sight)];
      if (name === RULES) collection.addRules(path, fence);
      else collection.add(path, fence);
    }
  }
  return collection.under(
    "The project's instructions follow, in place of any given earlier. Keep to them. Where they disagree, the user's request comes first, then the later file. A sub-folder may add its own in AGENTS.md or CLAUDE.md.",
  );
}
