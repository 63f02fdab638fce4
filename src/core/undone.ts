import { plural } from "./text.ts";

export interface Undone {
  restored: string[];
  /** Files that something other than Edit and Write has changed since, or in between. */
  leftAlone: string[];
  /** Calls whose effects cannot be undone. */
  commands: string[];
}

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
