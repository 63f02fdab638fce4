import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { findNodeAtLocation, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { errnoOf, Fault, messageOf } from "../core/fault.ts";
import type { Entry, Tree } from "./entries.ts";
import { checkedLayer } from "./layer.ts";

const MAX_FILE_BYTES = 1024 * 1024;

export const userSettingsFile = (home: string): string => join(home, "settings.json");
export const projectSettingsFile = (project: string): string => join(project, ".runtime", "settings.json");

const broken = (message: string, remedy = "Correct the file; it was not changed."): Fault =>
  new Fault("bad_settings", message, { remedy });

/** A small file's bytes, or undefined when there is none. A project could link the name to a pipe or a device. */
export function readSmallFile(file: string): Buffer | undefined {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) throw new Error("it is not a plain file of at most 1 MiB");
    return readFileSync(file);
  } catch (error) {
    if (errnoOf(error) === "ENOTDIR") return undefined;
    throw broken(`Cannot read ${file}: ${messageOf(error)}.`);
  }
}

export function readSettingsText(file: string): string | undefined {
  const bytes = readSmallFile(file);
  try {
    // Strict, because a deny rule decoded wrongly would match nothing.
    return bytes && new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw broken(`${file} is not UTF-8 text.`, "Save it as UTF-8.");
  }
}

export function readSettingsFile(file: string): Entry[] | undefined {
  const text = readSettingsText(file);
  return text === undefined ? undefined : parseSettings(text, file);
}

/** JSON with comments and trailing commas. Every error names the file, line and column. */
export function parseSettings(text: string, file: string, select = (tree: Tree): Tree => tree): Entry[] {
  function position(offset: number): string {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    return `${file}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
  }

  function dataOf(node: Node): unknown {
    if (node.type === "array") return node.children?.map(dataOf);
    if (node.type !== "object") return node.value;
    const members = new Map<string, unknown>();
    for (const { children: [name, value] = [], offset } of node.children ?? []) {
      // The second of two `deny` lists would silently replace the first.
      if (members.has(name?.value)) throw broken(`${position(offset)}: "${name?.value}" is given twice.`);
      members.set(name?.value, value && dataOf(value));
    }
    return Object.fromEntries(members);
  }

  try {
    const errors: ParseError[] = [];
    const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    if (errors[0]) {
      const problem = printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, " $&");
      throw broken(`${position(errors[0].offset)}: not valid JSON (${problem.toLowerCase()}).`);
    }
    if (!root) return [];
    if (root.type !== "object") throw broken(`${position(root.offset)}: settings must be an object, in { }.`);
    return checkedLayer(select(dataOf(root) as Tree), file, (path) => {
      const node = findNodeAtLocation(root, path as (string | number)[]);
      return node ? position((node.parent?.type === "property" ? node.parent : node).offset) : file;
    });
  } catch (error) {
    throw error instanceof RangeError ? broken(`${file} is nested too deeply.`) : error;
  }
}
