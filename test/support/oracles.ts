// For property tests that compare our reading of a text with a real program's.
import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { shellWord } from "../../src/core/text.ts";

/** `PROPERTY_SCALE=50 npm test` tries that many times more cases. */
export const SCALE = Number(process.env.PROPERTY_SCALE ?? 1);

export const textOf = (pieces: string[], maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...pieces), maxLength, size: "max" });

/** Runs many scripts in one bash, and gives for each the arguments that it passed to the function `words`. */
export function bashEach(world: { project: string; env: Record<string, string> }, scripts: string[]) {
  const input = [
    `words() { for word; do printf '%s\\0' "$word"; done; }`,
    ...scripts.map((script) => `eval ${shellWord(script)}\nprintf '\\0end\\0'`),
  ].join("\n");
  const options = { cwd: world.project, env: { ...world.env, LC_ALL: "C.UTF-8" }, maxBuffer: 2 ** 28 };
  return execFileSync("bash", ["--norc"], { ...options, input, encoding: "utf8", stdio: ["pipe", "pipe", "ignore"] })
    .split("\0end\0")
    .slice(0, -1)
    .map((printed) => printed.split("\0").slice(0, -1));
}
