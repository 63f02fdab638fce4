import { existsSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { applyEdits, modify, stripComments } from "jsonc-parser";
import * as z from "zod";
import { Fault, messageOf } from "../core/fault.ts";
import { withClaim } from "../state/claims.ts";
import { ensureStateFolder } from "../state/folders.ts";
import { applyEntries, childSchema, type Entry, valueAt } from "./entries.ts";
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
 * added to it. A broken file or a bad value changes nothing, and nor does one that `check` throws for.
 */
export async function setUserSetting(
  home: string,
  path: string[],
  text: string,
  check?: (entries: Entry[]) => void,
): Promise<unknown> {
  const file = userSettingsFile(ensureStateFolder(home));
  return withClaim(home, "settings", () => {
    const before = readSettingsText(file) ?? "";
    const current = applyEntries({}, parseSettings(before, file));
    let value = valueFrom(text, path);
    if (typeof value === "string" && Array.isArray(valueAt(DEFAULTS, path))) {
      if (text.startsWith("[")) throw notSet(`${text} is not a JSON list.`, "Put each item in double quotes.");
      value = [...new Set([...((valueAt(current, path) ?? []) as string[]), value])];
    }
    const source = "Not set";
    const entries = checkedLayer(applyEntries(current, [{ path, value, source }]), source);
    check?.(entries);
    const after = edited(before, path, value, valueAt(current, path));
    parseSettings(after, file);
    save(file, after);
    return value;
  });
}

const notSet = (message: string, remedy: string): Fault => new Fault("bad_settings", `Not set: ${message}`, { remedy });

function edited(text: string, path: string[], value: unknown, earlier: unknown): string {
  // A list that only grows is extended, since replacing it would drop the comments inside.
  const grows = Array.isArray(earlier) && Array.isArray(value) && earlier.every((item, at) => item === value[at]);
  const changes = grows
    ? value.slice(earlier.length).map((item) => ({ at: [...path, -1], item }))
    : [{ at: path, item: value }];
  // A key added last would come between the previous key and the comment at the end of its line.
  const hasComments = stripComments(text) !== text;
  const options = {
    formattingOptions: { insertSpaces: !/^\t/m.test(text), tabSize: 2, eol: text.includes("\r\n") ? "\r\n" : "\n" },
    getInsertionIndex: hasComments ? (): number => 0 : undefined,
  };
  try {
    return changes.reduce(
      (now, { at, item }) => applyEdits(now, modify(now, at, item, options)),
      text.trim() ? text : "{}\n",
    );
  } catch (error) {
    throw notSet(`${messageOf(error)}.`, "Set the whole value, as JSON.");
  }
}

/** Whole or not at all, and through a link, as when the file is kept with other dotfiles. */
function save(file: string, text: string): void {
  const target = existsSync(file) ? realpathSync(file) : file;
  try {
    writeFileSync(`${target}.new`, text, { mode: 0o600, flush: true });
    renameSync(`${target}.new`, target);
  } catch (error) {
    throw notSet(`${messageOf(error)}.`, `Check that ${target} can be written.`);
  }
}
