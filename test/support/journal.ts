import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { jsonLines } from "./scratch.ts";

/** The path of a world's one journal. */
export function journalOf(world: { state: string }) {
  const folder = join(world.state, "journals");
  return join(folder, readdirSync(folder)[0]);
}

export const recordsOf = (world: { state: string }) => jsonLines(readFileSync(journalOf(world), "utf8"));
