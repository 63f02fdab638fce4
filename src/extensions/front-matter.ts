import { createRequire } from "node:module";

const KEY = /^(["']?)([\w-]+)\1[ \t]*:(?!\/\/)/;
/** One line that starts with no YAML indicator and holds no comment. */
const PLAIN = /^[\p{L}\p{N}](?:[^\n#]|(?<=\S)#)*$/u;
const MAX_VALUE_CHARS = 32_000;

/**
 * A Markdown file with optional front matter. Published files are often not valid YAML as a whole (a description with
 * a colon, `argument-hint: [a] [b]`), so each key is read by itself, and a value that is not YAML is taken as text.
 */
export class FrontMatter {
  readonly body: string;
  private readonly sources = new Map<string, string[]>();

  /** Takes text with LF endings. Like every method, it throws the reason when the file cannot be used. */
  constructor(text: string) {
    const lines = text.trimStart().split("\n");
    const isRule = (line = ""): boolean => line.trimEnd() === "---";
    const end = isRule(lines[0]) ? lines.findIndex((line, at) => at > 0 && isRule(line)) : 0;
    if (end < 0) throw new Error("its front matter has no closing ---");
    let current: string[] = [];
    for (const line of lines.slice(1, end)) {
      const [start, , key] = KEY.exec(line) ?? [];
      if (start && key) current = [line.slice(start.length)];
      else current.push(line);
      if (key && !this.sources.has(key)) this.sources.set(key, current);
    }
    this.body = (end > 0 ? lines.slice(end + 1) : lines).join("\n").trim();
  }

  has(key: string): boolean {
    return this.sources.has(key);
  }

  text(key: string): string | undefined {
    const value = this.value(key);
    return (typeof value === "string" ? value : this.source(key)).trim() || undefined;
  }

  /** A YAML list, or words parted by commas or blanks. What stands in brackets after a word is dropped. */
  words(key: string): string[] | undefined {
    const value = this.value(key);
    if (value === "") return undefined;
    const items = [value].flat();
    if (items.some((item) => typeof item !== "string")) throw new Error(`"${key}" must be a list of names`);
    return (
      items
        .join(",")
        .replace(/\([^()]*\)/g, "")
        .match(/[^\s,"'[\]]+/g) ?? []
    );
  }

  flag(key: string): boolean | undefined {
    const text = this.text(key);
    if (text === undefined) return undefined;
    if (/^(true|yes|on|1)$/i.test(text)) return true;
    if (/^(false|no|off|0)$/i.test(text)) return false;
    throw new Error(`"${key}" must be true or false`);
  }

  private source(key: string): string {
    return this.sources.get(key)?.join("\n") ?? "";
  }

  private value(key: string): unknown {
    const source = this.source(key);
    if (source.length > MAX_VALUE_CHARS) throw new Error(`"${key}" is over ${MAX_VALUE_CHARS} characters`);
    const text = source.trim();
    // Most files are read without the cost of loading the parser.
    if (!text || (PLAIN.test(text) && !/^\s*\n/.test(source))) return text;
    const { parse }: typeof import("yaml") = createRequire(import.meta.url)("yaml");
    try {
      return parse(`key: ${source}\n`, { schema: "failsafe", logLevel: "error" }).key ?? "";
    } catch {
      return text;
    }
  }
}
