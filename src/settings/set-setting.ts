import { existsSync, realpathSync } from "node:fs";
import { findNodeAtLocation, type Node, parseTree } from "jsonc-parser";
import * as z from "zod";
import { Fault, messageOf } from "../core/fault.ts";
import { replaceFile } from "../core/replace-file.ts";
import { withClaim } from "../state/claims.ts";
import { ensureStateFolder } from "../state/folders.ts";
import { checkRules } from "./check-rules.ts";
import { applyEntries, childSchema, valueAt } from "./entries.ts";
import { withoutNode, withValue } from "./json-edits.ts";
import { checkedLayer, DEFAULTS, unknownSetting } from "./layer.ts";
import { Settings } from "./schema.ts";
import { parseSettings, readSettingsText, userSettingsFile } from "./settings-file.ts";

/** Splits a dotted key. A name in a map may itself hold dots, as in `prices.gpt-4.1.input`. */
export function pathOf(key: string): string[] {
  const [rest, path] = [key.split("."), [] as string[]];
  for (let schema: unknown = Settings; rest.length > 0; ) {
    let length = 1;
    if (schema instanceof z.ZodRecord && schema.valueType instanceof z.ZodObject) {
      while (length < rest.length && !childSchema(schema.valueType, rest[length] ?? "")) length++;
    }
    const name = rest.splice(0, length).join(".");
    path.push(name);
    if (schema instanceof z.ZodObject && !childSchema(schema, name)) throw unknownSetting(path);
    schema = childSchema(schema, name);
  }
  return path;
}

/** JSON where that fits the setting, and otherwise plain text: a model may be called `4`. */
function valueFrom(text: string, path: string[]): unknown {
  const schema = path.reduce(childSchema, Settings);
  const fits = (value: unknown): boolean => schema instanceof z.ZodType && schema.safeParse(value).success;
  try {
    const value = JSON.parse(text);
    return fits(value) || !fits(text) ? value : text;
  } catch {
    return text;
  }
}

/**
 * Changes one setting in the user's file, keeping its comments, and returns the new value. Plain text for a list is
 * added to it. A broken file or a bad value changes nothing.
 */
export async function setUserSetting(home: string, path: string[], text: string): Promise<unknown> {
  const file = userSettingsFile(ensureStateFolder(home));
  return withClaim(home, "settings", () => {
    const before = readSettingsText(file) ?? "";
    const current = applyEntries({}, parseSettings(before, file));
    let value = valueFrom(text, path);
    if (typeof value === "string" && Array.isArray(valueAt(DEFAULTS, path))) {
      if (text.startsWith("[")) throw notChanged(`${text} is not a JSON list.`, "Put each item in double quotes.");
      value = [...new Set([...((valueAt(current, path) ?? []) as string[]), value])];
    }
    const source = "Nothing was changed";
    checkRules(checkedLayer(applyEntries(current, [{ path, value, source }]), source));
    const after = edited(before, path, value, valueAt(current, path));
    parseSettings(after, file);
    save(file, after);
    return value;
  });
}

/**
 * Removes a setting from the user's file, or one item from its list, and says whether it was there. It also takes out
 * a key or value that makes the file invalid.
 */
export async function unsetUserSetting(home: string, key: string, item?: string): Promise<boolean> {
  const file = userSettingsFile(ensureStateFolder(home));
  return withClaim(home, "settings", () => {
    const before = readSettingsText(file) ?? "";
    // Only the syntax is checked.
    parseSettings(before, file, () => ({}));
    const root = parseTree(before);
    const nodeAt = (path: string[]): Node | undefined => root && findNodeAtLocation(root, path);
    const setting = nodeAt([key]) ?? nodeAt(key.split(".")) ?? nodeAt(pathOf(key));
    if (setting && item !== undefined && setting.type !== "array") {
      throw notChanged(`${key} is not a list.`, "Give the key alone.");
    }
    const node = item === undefined ? setting : setting?.children?.find(({ value }) => value === item);
    if (!node) return false;
    const after = withoutNode(before, node);
    if (isValid(before) && !isValid(after)) {
      throw notChanged(`${key} is required.`, "Set it to another value, or unset what holds it.");
    }
    save(file, after);
    return true;
  });
}

function isValid(text: string): boolean {
  try {
    parseSettings(text, "");
    return true;
  } catch {
    return false;
  }
}

const notChanged = (message: string, remedy: string): Fault =>
  new Fault("bad_settings", `Nothing was changed: ${message}`, { remedy });

function edited(text: string, path: string[], value: unknown, earlier: unknown): string {
  try {
    return withValue(text, path, value, earlier);
  } catch (error) {
    throw notChanged(`${messageOf(error)}.`, "Set the whole value, as JSON.");
  }
}

/** Through a link, as when the file is kept with other dotfiles. */
function save(file: string, text: string): void {
  const target = existsSync(file) ? realpathSync(file) : file;
  try {
    replaceFile(target, text);
  } catch (error) {
    throw notChanged(`${messageOf(error)}.`, `Check that ${target} can be written.`);
  }
}
