import { plural } from "./text.ts";

export interface Undone {
  restored: string[];
  /** Files that were as before the turn already, as after an earlier undo. */
  alreadyBack: string[];
  /** Files that something other than Edit and Write has changed since, or in between. */
  leftAlone: string[];
  /** Calls whose effects cannot be undone. */
  commands: string[];
}

export function undoneLines({ restored, alreadyBack, leftAlone, commands }: Undone): string[] {
  const section = (heading: string, items: string[]): string[] =>
    items.length > 0 ? [heading, ...items.map((item) => `  ${item}`)] : [];
  return [
    ...(restored.length + alreadyBack.length + leftAlone.length === 0
      ? ["The last turn changed no file through Edit or Write."]
      : []),
    ...section(`Put back ${plural(restored.length, "file")}:`, restored),
    ...section("Already as they were before it:", alreadyBack),
    ...section("Left alone, because they have changed since:", leftAlone),
    ...section("These ran too, and their effects remain:", commands),
  ];
}
