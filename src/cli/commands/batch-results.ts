import { accessSync, constants, existsSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { ResultsFile, readResults } from "../../batch/results-file.ts";
import { Fault, messageOf } from "../../core/fault.ts";
import { printJson } from "../output.ts";

/** The real path for --out, once it is sure that writing there works and destroys no input. */
export function outPath(typed: string, inputs: readonly (string | undefined)[] = []): string {
  try {
    const existing = statSync(typed, { throwIfNoEntry: false });
    if (existing && (!existing.isFile() || /^\/(dev|proc)\//.test(resolve(typed))))
      throw new Error("it is not a plain file");
    const path = existing ? realpathSync.native(typed) : resolve(typed);
    if (inputs.some((input) => input && existsSync(input) && realpathSync.native(input) === path)) {
      throw new Error("the batch reads that file");
    }
    mkdirSync(dirname(path), { recursive: true });
    accessSync(dirname(path), constants.W_OK);
    return path;
  } catch (cause) {
    throw new Fault("bad_usage", `Cannot write the results to ${typed}: ${messageOf(cause)}.`, {
      cause,
      remedy: "Give --out another file, or - for stdout.",
    });
  }
}

/** Writes a batch's own results file to another, or with none to stdout. */
export async function copyResults(from: string, to: string | undefined): Promise<void> {
  const file = to === undefined ? undefined : new ResultsFile(to);
  for await (const result of readResults(from)) file ? file.add(result) : printJson(result);
  file?.publish();
  file?.close();
}
