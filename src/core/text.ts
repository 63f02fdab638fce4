import { createHash } from "node:crypto";

/** Names content: files for staleness and crash recovery, prompts and paths for keys. */
export const hashOf = (content: string | Uint8Array): string => createHash("sha256").update(content).digest("hex");

/** Keeps the start and the end of a text that is over `maxChars`, and says how much went. Never splits a character. */
export function clipMiddle(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const half = Math.floor(maxChars / 2);
  const note = `\n[runtime cut ${text.length - 2 * half} characters here]\n`;
  return (text.slice(0, half) + note + text.slice(text.length - half)).toWellFormed();
}

/** A text as one line of at most `maxChars`. */
export function oneLine(text: string, maxChars: number): string {
  const line = text
    .slice(0, maxChars * 4)
    .toWellFormed()
    .replace(/\s+/g, " ")
    .trim();
  return line.length > maxChars ? `${line.slice(0, maxChars - 1).toWellFormed()}…` : line;
}

/** Shows control and direction-changing characters as escapes, so that text from outside cannot drive a terminal. */
export const printable = (text: string): string =>
  text
    .replaceAll("\r\n", "\n")
    .replace(
      /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu,
      (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** A text as one word of a POSIX shell, in single quotes. */
export const shellWord = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

export const KEY_MASK = "[redacted key]";

export const maskedText = (text: string, keys: readonly string[]): string =>
  keys.reduce((masked, key) => masked.replaceAll(key, KEY_MASK), text);

/** The Markdown code fence that is open after `line`, given the one that was open before it. */
export function fenceAfter(line: string, open: string | undefined): string | undefined {
  const [, marks, rest = ""] = /^\s*(`{3,}(?!.*`)|~{3,})(.*)/.exec(line.slice(0, 200)) ?? [];
  if (!open) return marks;
  return marks?.startsWith(open) && !rest.trim() ? undefined : open;
}
