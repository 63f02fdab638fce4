import { Console } from "node:console";
import { CommanderError } from "commander";
import { describeFault, Fault } from "../core/fault.ts";
import { statusForCode } from "./exit-status.ts";
import { exitWhenFlushed, report } from "./output.ts";
import { program } from "./program.ts";

// A reader that went away, such as `head`, is not our failure, and must not end work half-way.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
// Stdout is the command's result, and a custom tool may well call console.log.
globalThis.console = new Console(process.stderr);

function statusFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (!(error instanceof Fault)) {
    report(`runtime: ${error instanceof Error ? error.stack : error}`);
    return 1;
  }
  report(`runtime: ${describeFault(error)}`);
  return statusForCode(error.code);
}

void program()
  .parseAsync()
  .then(() => Number(process.exitCode ?? 0), statusFor)
  .then(exitWhenFlushed);
