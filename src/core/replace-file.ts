import { renameSync, writeFileSync } from "node:fs";

/** Writes a small private file, whole or not at all. The caller sees to it that writers take turns. */
export function replaceFile(file: string, text: string): void {
  writeFileSync(`${file}.new`, text, { mode: 0o600, flush: true });
  renameSync(`${file}.new`, file);
}
