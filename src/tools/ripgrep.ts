// What Glob and Grep share: leaving out what the policy hides, and stopping as soon as there is enough.
import { statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, dirname, join } from "node:path";
import { destinationOf } from "../core/paths.ts";
import { shownPath } from "./caller-paths.ts";
import type { FilePattern } from "./file-pattern.ts";
import { fileArgs, ripgrepEnv, ripgrepProgram } from "./list-files.ts";
import { refusal } from "./refusal.ts";
import type { ToolContext } from "./tool.ts";

const TIMEOUT_MS = 60_000;
/** What ripgrep prints, with no NUL after the name, in place of a binary file's lines. */
const BINARY_NOTE = /^(.*): (?:binary file matches|WARNING: stopped searching binary file)[^:]* offset \d+\)$/s;

const CORES = availableParallelism();
let searchCount = 0;
/** Threads add a third to the cost of a small search, and gain nothing while other searches fill the cores. */
const threadArgs = (): string[] => (searchCount * 2 > CORES ? ["--threads=1"] : []);

export interface Search {
  /** Absolute: a folder or one file. */
  path: string;
  args: string[];
  pattern?: FilePattern;
  /** What ends a record: NUL for bare names, a newline when something follows each name. */
  terminator: "\0" | "\n";
  /** `name` is ready to show. Returns false once no more is wanted. */
  onRecord(name: string, rest: string): boolean;
}

/**
 * Keeps ripgrep from reading what is not under a folder of this name, or is not itself so named. An ignore file ranks
 * below the project's own, so it brings nothing back in. A shell supplies it, since Node's stdin cannot be opened by name.
 */
function onlyUnder(folderName: string | undefined, [program, ...args]: [string, ...string[]]): string[] {
  if (folderName === undefined) return [program, ...args];
  const rules = `*\n!*/\n!${folderName}\n!**/${folderName}/**`;
  return ["/bin/sh", "-c", 'printf %s "$0" | "$@"', rules, program, "--ignore-file=/dev/stdin", ...args];
}

/** Splits ripgrep's output into file names, which may hold newlines, and what follows each. */
function recordReader(terminator: string, onRecord: (file: string, rest: string) => void): (text: string) => void {
  let unfinished = "";
  let nameStart = "";
  return (text) => {
    const records = (unfinished + text).split(terminator);
    unfinished = records.pop() as string;
    for (const piece of records) {
      const record = nameStart + piece;
      const nameEnd = terminator === "\0" ? record.length : record.indexOf("\0");
      const binaryFile = nameEnd === -1 ? BINARY_NOTE.exec(record)?.[1] : undefined;
      nameStart = "";
      if (nameEnd !== -1) onRecord(record.slice(0, nameEnd), record.slice(nameEnd + 1));
      else if (binaryFile) onRecord(binaryFile, " binary file matches");
      else nameStart = `${record}\n`;
    }
  };
}

/** Resolves with notes for the model on anything that the search could not cover. */
export function ripgrep(search: Search, context: ToolContext): Promise<string[]> {
  searchCount++;
  return runSearch(search, context).finally(() => searchCount--);
}

async function runSearch(search: Search, { caller, signal }: ToolContext): Promise<string[]> {
  const realPath = destinationOf(search.path);
  const stats = statSync(realPath, { throwIfNoEntry: false });
  if (!stats) throw refusal(`${search.path} does not exist.`, "Search a folder that does.");
  if (!stats.isDirectory() && !stats.isFile()) {
    throw refusal(`${search.path} is a pipe, socket or device.`, "Search a file or a folder.");
  }
  const isFolder = stats.isDirectory();
  const cwd = isFolder ? realPath : dirname(realPath);

  /** Undefined for a file that is left out. `file` starts with "./". */
  function nameOf(file: string): string | undefined {
    const relative = file.slice(2);
    if (isFolder && search.pattern && !search.pattern.matches(relative)) return undefined;
    if (caller.policy.hides(join(cwd, relative))) return undefined;
    const path = isFolder ? join(search.path, relative) : search.path;
    // A rule may name the link that the search went through.
    return realPath !== search.path && caller.policy.hides(path) ? undefined : shownPath(path, caller);
  }

  let hasEnough = false;
  let last: { file: string; name: string | undefined } | undefined;
  const readRecords = recordReader(search.terminator, (file, rest) => {
    if (hasEnough) return;
    if (last?.file !== file) last = { file, name: nameOf(file) };
    if (last.name === undefined || search.onRecord(last.name, rest)) return;
    hasEnough = true;
    void running.end();
  });
  const args = ["--no-messages", ...fileArgs(caller.root), ...(search.pattern?.ripgrepArgs ?? []), ...search.args];
  const target = isFolder ? "./" : `./${basename(realPath)}`;
  const running = caller.launcher.start(
    {
      argv: onlyUnder(search.pattern?.folderName, [await ripgrepProgram(), ...threadArgs(), ...args, target]),
      cwd,
      env: ripgrepEnv(caller.env),
      owner: caller.id,
      timeoutMs: TIMEOUT_MS,
      maxOutputBytes: 2000,
      leavesNothing: true,
    },
    { signal, onStdout: readRecords },
  );
  const { exitCode, stderr, timedOut } = await running.result;
  if (timedOut) return [`[The search was stopped after ${TIMEOUT_MS / 1000} s. Narrow the path.]`];
  if (hasEnough || exitCode === 0 || exitCode === 1) return [];
  if (stderr || exitCode === null) {
    // Ripgrep's advice is about flags that the model cannot pass.
    const cause = stderr.replace(/Consider enabling.*/s, "").trim();
    throw refusal(
      `The search failed: ${cause}.`,
      "Use a Rust regex, with no look-around. In Grep, multiline: true lets it span lines.",
    );
  }
  return ["[Some files could not be read.]"];
}
