// The commands that should feel instant, beside a Node that does nothing.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { says } from "../../test/support/model-server.ts";
import { inWorld, measure, rounded, startDaemon, succeed } from "../measure.ts";
import { PROTOCOLS } from "./features.ts";

const RUNS = 5;

export function commands() {
  return inWorld(
    () => says("Hello."),
    {},
    async (world) => {
      const rows: object[] = [];
      async function time(command: string, once: () => unknown) {
        await once();
        const { ms, cpuMs } = await measure(async () => {
          for (let run = 0; run < RUNS; run++) await once();
        });
        rows.push({ command, ms: rounded(ms / RUNS), "CPU ms": rounded(cpuMs / RUNS) });
      }
      const cli = (args: string[], printed: RegExp, env?: Record<string, string>) => async () =>
        assert.match(await succeed(world, args, { env }), printed);

      await time("`node -e 0`", () => execFileSync(process.execPath, ["-e", "0"], { env: world.env }));
      await time("`--help`", cli(["--help"], /Usage/));
      for (const name of PROTOCOLS)
        await time(`\`run\`, ${name}`, cli(["run", "Hi"], /Hello/, { RUNTIME_PROTOCOL: name }));
      await time("`sessions`", cli(["sessions"], /done +Hi/));
      await startDaemon(world);
      await time("`status`", cli(["status", "--json"], /"pid"/));
      await time("`run` through the daemon", cli(["run", "Hi"], /Hello/));
      return rows;
    },
  );
}
