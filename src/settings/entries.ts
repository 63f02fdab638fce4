// A layer of settings is handled as a flat list of entries, so that each can be merged, traced and trusted by itself.

import * as z from "zod";
import { isObject } from "../core/json.ts";
import { Settings } from "./schema.ts";

export type Tree = Record<string, unknown>;

export interface Entry {
  path: readonly string[];
  value: unknown;
  /** A file's path, a variable's name, "default" or "flags". */
  source: string;
}

export const keyOf = (entry: Pick<Entry, "path">): string => entry.path.join(".");

export const valueAt = (tree: unknown, path: readonly PropertyKey[]): unknown =>
  path.reduce((at, name) => (at && Object.hasOwn(at, name) ? (at as Tree)[String(name)] : undefined), tree);

/** The schema of what lies under `name`. */
export function childSchema(schema: unknown, name: string): unknown {
  if (schema instanceof z.ZodObject) return Object.hasOwn(schema.shape, name) ? schema.shape[name] : undefined;
  return schema instanceof z.ZodRecord ? schema.valueType : undefined;
}

/** Sections are taken apart. A member of a map, such as one model's price or one MCP server, stays whole. */
export function entriesOf(tree: Tree, source: string, schema: unknown = Settings, above: string[] = []): Entry[] {
  return Object.entries(tree).flatMap(([name, value]) => {
    if (name === "$schema" && above.length === 0) return [];
    const path = [...above, name];
    const child = schema instanceof z.ZodObject ? childSchema(schema, name) : undefined;
    const isSection = child instanceof z.ZodObject || child instanceof z.ZodRecord;
    return isSection && isObject(value) ? entriesOf(value, source, child, path) : [{ path, value, source }];
  });
}

/** Lists add up, so that no layer can drop another's rules or hooks. The list of enabled tools is one choice. */
export const addsUp = (entry: Entry): entry is Entry & { value: unknown[] } =>
  Array.isArray(entry.value) && keyOf(entry) !== "tools.enabled";

/** A copy of `base` with the entries applied in order. */
export function applyEntries(base: Tree, entries: readonly Entry[]): Tree {
  const copies = new Set<unknown>();
  function put(tree: unknown, [name = "", ...rest]: readonly string[], value: unknown): Tree {
    // Each section is copied once, so that a long price list takes linear time.
    const copy = (copies.has(tree) ? tree : { ...(isObject(tree) && tree) }) as Tree;
    copies.add(copy);
    const member = rest.length > 0 ? put(valueAt(copy, [name]), rest, value) : value;
    // Not an assignment: the name may be `__proto__`.
    return Object.defineProperty(copy, name, { value: member, enumerable: true, writable: true, configurable: true });
  }
  return entries.reduce((tree, entry) => {
    const earlier = valueAt(tree, entry.path);
    const isAdded = addsUp(entry) && Array.isArray(earlier);
    return put(tree, entry.path, isAdded ? [...new Set([...earlier, ...entry.value])] : entry.value);
  }, base);
}
