import { plural } from "../core/text.ts";
import type { Undone } from "../orchestrator/undo.ts";

export function undoneLines({ restored, leftAlone, commands }: Undone): string[] {
  const section = (heading: string, items: string[]): string[] =>
    items.length > 0 ? [heading, ...items.map((item) => `  ${item}`)] : [];
  return [
    ...(restored.length + leftAlone.length === 0 ? ["The last turn changed no file through Edit or Write."] : []),
    ...section(`Put back ${plural(restored.length, "file")}:`, restored),
    ...section("Left alone, because they have changed since:", leftAlone),
    ...section("These ran too, and their effects remain:", commands),
  ];
}
